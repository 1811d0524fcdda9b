/* The three formats, as archive.c uses them. */
#ifndef TNP_IO_FORMATS_H
#define TNP_IO_FORMATS_H

#include "binding/files.h"
#include "io/source.h"
#include "ir/types.h"

/* How an array's values lie in a file. */
typedef struct StoredLayout {
  tnp_stored_array array;
  size_t stored_bytes;
  bool big_endian;
  bool bfloat16;
} StoredLayout;

typedef struct Member {
  char *name;
  FileExtent extent; /* in a ZIP file, the offset is that of the member's local header */
  uint16_t zip_flags;
  uint16_t zip_method;
  const struct json_t *description; /* in a safetensors file */
} Member;

typedef struct Directory {
  Member *members;
  int count;
  struct json_t *json;
} Directory;

/* How each format names a type. NULL where it has no name. */
typedef struct StoredType {
  const char *npy;
  const char *safetensors;
} StoredType;

extern const StoredType stored_types[DTYPE_COUNT];

tnp_status layout_add_axis(StoredLayout *layout, int64_t length);

/* Works out the byte counts, and fails unless the values fit in `available` bytes. */
tnp_status layout_measure(StoredLayout *layout, uint64_t available);

/* Turns the stored bytes, read into the start of `values`, into the array's own. */
void layout_decode(const StoredLayout *layout, void *values);

tnp_status member_set_name(Member *member, const char *name, size_t length);

#define NPY_MAGIC "\x93NUMPY"

/* Leaves the stream at the first value. */
tnp_status npy_read_header(Stream *stream, StoredLayout *layout);

tnp_status zip_read_directory(const Source *source, Directory *directory);
tnp_status zip_open_member(const Source *source, const Member *member, Stream *stream);

tnp_status safetensors_read_directory(const Source *source, Directory *directory);
tnp_status safetensors_describe(const Member *member, StoredLayout *layout);

#endif
