/* The records of a ZIP file, from PKWARE's APPNOTE.TXT. An .npz file is a ZIP of .npy files. */
#ifndef TNP_IO_ZIP_H
#define TNP_IO_ZIP_H

#include <stdint.h>

enum {
  ZIP_LOCAL_SIGNATURE = 0x04034b50,
  ZIP_CENTRAL_SIGNATURE = 0x02014b50,
  ZIP_END_SIGNATURE = 0x06054b50,
  ZIP64_END_SIGNATURE = 0x06064b50,
  ZIP64_LOCATOR_SIGNATURE = 0x07064b50,
  ZIP64_EXTRA_ID = 1,
  ZIP64_VERSION = 45,
  ZIP_STORED = 0,
  ZIP_DEFLATED = 8,
  ZIP_ENCRYPTED_FLAG = 1,
  ZIP_UTF8_FLAG = 1 << 11,
};

/* In a 32-bit field, this says that the value is in a ZIP64 record. */
#define ZIP64_MARK UINT32_MAX

#define MEMBER_SUFFIX ".npy"
enum { MEMBER_SUFFIX_LENGTH = sizeof MEMBER_SUFFIX - 1 };

#pragma pack(push, 1)

typedef struct ZipEntry {
  uint16_t version_needed;
  uint16_t flags;
  uint16_t method;
  uint16_t time;
  uint16_t date;
  uint32_t crc;
  uint32_t stored_size;
  uint32_t size;
  uint16_t name_length;
  uint16_t extra_length;
} ZipEntry;

typedef struct ZipLocalHeader {
  uint32_t signature;
  ZipEntry entry;
} ZipLocalHeader;

typedef struct ZipCentralHeader {
  uint32_t signature;
  uint16_t version_made_by;
  ZipEntry entry;
  uint16_t comment_length;
  uint16_t disk;
  uint16_t internal_attributes;
  uint32_t external_attributes;
  uint32_t offset;
} ZipCentralHeader;

typedef struct ZipExtraHeader {
  uint16_t id;
  uint16_t length;
} ZipExtraHeader;

typedef struct Zip64End {
  uint32_t signature;
  uint64_t length; /* of the fields after this one */
  uint16_t version_made_by;
  uint16_t version_needed;
  uint32_t disk;
  uint32_t directory_disk;
  uint64_t count_on_disk;
  uint64_t count;
  uint64_t directory_size;
  uint64_t directory_offset;
} Zip64End;

typedef struct Zip64Locator {
  uint32_t signature;
  uint32_t disk;
  uint64_t end_offset;
  uint32_t disk_count;
} Zip64Locator;

typedef struct ZipEnd {
  uint32_t signature;
  uint16_t disk;
  uint16_t directory_disk;
  uint16_t count_on_disk;
  uint16_t count;
  uint32_t directory_size;
  uint32_t directory_offset;
  uint16_t comment_length;
} ZipEnd;

#pragma pack(pop)

#endif
