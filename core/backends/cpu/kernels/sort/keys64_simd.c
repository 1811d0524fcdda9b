/* Sorts 64-bit keys. */
#include <stdint.h>

typedef int64_t Lane;
typedef int64_t LaneIndex;
typedef uint64_t Bits;
#define SORTER sorter64
#include "backends/cpu/kernels/sort/keys.h"
