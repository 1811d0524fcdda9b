/* Sorts 32-bit keys. */
#include <stdint.h>

typedef int32_t Lane;
typedef int32_t LaneIndex;
typedef uint32_t Bits;
#define SORTER sorter32
#include "backends/cpu/kernels/sort/keys.h"
