/* The text that a table is read from. */
#ifndef TNP_IO_TEXT_H
#define TNP_IO_TEXT_H

#include "binding/files.h"

/* UTF-8 with a zero byte after it and none within, so that scanning needs no bounds. */
struct tnp_text {
  char *bytes;
  size_t size;
  size_t capacity;
};

#endif
