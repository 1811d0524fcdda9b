/* The loops of float32. */
#define REAL_BITS 32
#include "backends/cpu/loops/floats.h"
