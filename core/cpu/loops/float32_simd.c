/* The loops of float32. */
#define REAL_BITS 32
#include "floats.h"
