/* As much of iconv as text.c uses, for Windows, which has none. It converts only to UTF-8. */
#ifndef TNP_IO_WINDOWS_ICONV_H
#define TNP_IO_WINDOWS_ICONV_H

#include <stddef.h>

typedef struct Decoder *iconv_t;

iconv_t iconv_open(const char *to, const char *from);
size_t iconv(iconv_t decoder, char **input, size_t *input_left, char **output, size_t *output_left);
int iconv_close(iconv_t decoder);

#endif
