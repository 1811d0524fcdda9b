/* What a dispatch tells its shader. Both C and GLSL read this file. */

#define CHANNEL_COUNT 16
#define AXIS_COUNT 13
#define CONSTANT_COUNT 64
#define PARAMETER_BINDING 16
#define FAULT_BINDING 3

/* The constants of a gather or scatter. */
#define LABEL_CONSTANT 0 /* and the next one */
#define EXTENT_CONSTANT 2
#define WINDOW_CONSTANT 3

#define SORT_BLOCK 512
#define RUN_RADIX 256

/* A kernel's points are `rows` over its outer axes, by `row_length` over the rest. */
struct Settings {
  uint ndim;
  uint outer_ndim;
  uint rows;
  uint row_length;

  uint lanes;          /* invocations that share a row, a power of two */
  uint lanes_adjacent; /* whether neighbouring invocations share a row, or take neighbouring rows */
  uint parts;          /* workgroups that share a row */
  uint part_length;

  uint first_index; /* where this dispatch starts, if it is a piece of something longer */
  uint first_size;  /* of the sorted runs that this dispatch makes */
  uint last_size;
  uint gap; /* between the entries that are compared or merged */

  int step; /* between neighbouring positions, in elements */
  uint skips_merged;
  uint first_along_inner; /* whether the inner axis is the one to read a matrix along */
  uint second_along_inner;
};
