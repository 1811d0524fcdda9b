/* Bytes to read at any offset, from a file or from memory, and runs of them to read in order. */
#ifndef TNP_IO_SOURCE_H
#define TNP_IO_SOURCE_H

#include <stdbool.h>
#include <stdio.h>
#include <zlib.h>

#include "tnp.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the file formats assume a little-endian processor"
#endif

typedef struct Source {
  FILE *file; /* or else `bytes` */
  const uint8_t *bytes;
  uint64_t size;
} Source;

tnp_status source_read(const Source *source, uint64_t offset, void *destination, size_t count);

/* An unsigned little-endian integer of up to eight bytes. */
uint64_t little_endian(const uint8_t *bytes, int count);

#define PICKLE_ADVICE "a Python pickle, which could run code; save it again as .npz or safetensors"

/* Fails with advice if the bytes start a kind of file that people mistake for one of ours. */
tnp_status refuse_foreign_format(const uint8_t *start, size_t count);

typedef struct FileExtent {
  uint64_t offset;
  uint64_t stored_size;
  uint64_t size; /* once inflated */
  bool deflated;
  bool has_crc;
  uint32_t crc;
} FileExtent;

typedef struct Stream {
  const Source *source;
  FileExtent extent;
  uint64_t consumed; /* of the stored bytes */
  uint64_t remaining;
  uint32_t crc;
  z_stream inflater;
  uint8_t input[1 << 16];
} Stream;

/* The stream must be zeroed or have been opened before. Reading its last byte checks its CRC. */
tnp_status stream_open(Stream *stream, const Source *source, FileExtent extent);
tnp_status stream_read(Stream *stream, void *destination, size_t count);
void stream_close(Stream *stream);

#endif
