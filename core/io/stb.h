/* stb's image codecs, private to the library and limited to PNG and JPEG. */
#ifndef TNP_IO_STB_H
#define TNP_IO_STB_H

#include <stddef.h>

#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_WRITE_NO_STDIO
#include <stb_image.h>
#include <stb_image_write.h>

/* The largest size to which the decoder may grow a block. Without it, a PNG could unpack to any
 * size. */
extern _Thread_local size_t stb_growth_limit;

#endif
