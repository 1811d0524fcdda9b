/* The loops of float64. */
#define REAL_BITS 64
#include "backends/cpu/loops/floats.h"
