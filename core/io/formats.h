/* The three formats, as archive.c uses them. */
#ifndef TNP_IO_FORMATS_H
#define TNP_IO_FORMATS_H

#include "binding/files.h"
#include "io/source.h"
#include "ir/types.h"

/* How an array's values are stored in a file. */
typedef struct StoredLayout {
  tnp_stored_array array;
  bool big_endian;
} StoredLayout;

typedef struct Member {
  char *name;
  uint64_t position; /* its index in a ZIP file, and its offset in a safetensors file */
  uint64_t size;
  const struct json_t *description; /* in a safetensors file */
} Member;

typedef struct Directory {
  Member *members;
  int count;
  struct zip *zip;
  struct json_t *json;
  struct json_t *strings; /* within `json`: a file's metadata, or an index's shard for each name */
} Directory;

/* How each format names a type. NULL where it has no name. */
typedef struct StoredType {
  const char *npy;
  const char *safetensors;
} StoredType;

extern const StoredType stored_types[DTYPE_COUNT];

tnp_status layout_add_axis(StoredLayout *layout, int64_t length);

/* Works out the byte count, and fails unless the values fit in `available` bytes. */
tnp_status layout_measure(StoredLayout *layout, uint64_t available);

/* Converts the stored bytes in place: swaps big-endian values, and makes booleans 0 or 1. */
void layout_decode(const StoredLayout *layout, void *values);

tnp_status member_set_name(Member *member, const char *name, size_t length);

#define NPY_MAGIC "\x93NUMPY"
#define NPY_SUFFIX ".npy"

/* Leaves the stream at the first value. */
tnp_status npy_read_header(Stream *stream, StoredLayout *layout);

typedef struct NpyHeader {
  char bytes[512];
  size_t size;
} NpyHeader;

/* Call npy_header only for an array that passes npy_check_type. */
tnp_status npy_check_type(const tnp_array *array);
NpyHeader npy_header(const tnp_array *array);

/* Takes over the source's file. */
tnp_status npz_read_directory(Source *source, Directory *directory);
tnp_status npz_open_member(const Directory *directory, const Member *member, Stream *stream);
void npz_close(Directory *directory);

tnp_status safetensors_read_index(const Source *source, Directory *directory);
tnp_status safetensors_read_directory(const Source *source, Directory *directory);
tnp_status safetensors_describe(const Member *member, StoredLayout *layout);

#endif
