/* A Source gives random access to a file or to memory. A Stream reads part of one in order. */
#ifndef TNP_IO_SOURCE_H
#define TNP_IO_SOURCE_H

#include <stdbool.h>
#include <stdio.h>

#include "tnp.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the file formats assume a little-endian processor"
#endif

typedef struct Source {
  FILE *file; /* or else `bytes` */
  const uint8_t *bytes;
  uint64_t size;
} Source;

/* Opens a plain file, which the caller closes. */
tnp_status source_open(const char *path, Source *source);
tnp_status source_read(const Source *source, uint64_t offset, void *destination, size_t count);

#define PICKLE_ADVICE "a Python pickle, which could run code; save it again as .npz or safetensors"

/* Fails with advice if the bytes start a kind of file that is often mistaken for one that tnp
 * reads. */
tnp_status refuse_foreign_format(const uint8_t *start, size_t count);

enum { MAX_DEFLATE_RATIO = 1032 }; /* the most that the format can reach */

/* A run of bytes to read in order: part of a source, or a member of a ZIP file. */
typedef struct Stream Stream;
struct Stream {
  tnp_status (*read)(Stream *stream, void *destination, size_t count);
  void (*close)(Stream *stream); /* or NULL */
  uint64_t size;
  uint64_t remaining;
  const Source *source;
  uint64_t end; /* the offset of its end in the source */
  struct zip_file *member;
};

Stream source_stream(const Source *source, uint64_t offset, uint64_t size);
tnp_status stream_read(Stream *stream, void *destination, size_t count);
void stream_close(Stream *stream);

#endif
