/* Describing one dispatch of a kernel from shaders/kernels. */
#ifndef TNP_VULKAN_KERNELS_DISPATCH_H
#define TNP_VULKAN_KERNELS_DISPATCH_H

#include "backends/vulkan/generator/compose.h"

/* What touching an element costs, in multiply-adds. */
enum { ELEMENT_WORK = 16 };

typedef struct Dispatch {
  Builder *builder;
  const Kernel *kernel;
  struct Settings *settings;
  Recipe recipe;
  GpuStep step;
  int operands[CHANNEL_COUNT];    /* of each channel */
  int first_counter, channel_end; /* channels that only count come after every possible binding */
  int constant_count;
} Dispatch;

/* The most bindings that the kernel's operands can need. */
int binding_count_of(const Kernel *kernel);

/* The kernel's rows are over its first `outer_ndim` axes. */
void dispatch_begin(Dispatch *dispatch, Builder *builder, const Kernel *kernel, const char *shader,
                    int outer_ndim);

/* Gives the operand the next channel. */
int dispatch_bind(Dispatch *dispatch, int operand, bool written);

/* Binds up to three operands in order, with the first as the result, and hooks up their loads.
 */
void dispatch_bind_in_order(Dispatch *dispatch, int count);

/* The channel that the operand has, or else a new one. An operand that is loaded and also stored
 * has a single channel, so that drivers see the dependence. */
int dispatch_channel(Dispatch *dispatch, int operand, bool written);

/* A channel that only counts. */
int dispatch_counter(Dispatch *dispatch, int operand);

Function dispatch_loader(const Dispatch *dispatch, int channel);
Function dispatch_storer(const Dispatch *dispatch, int channel);

void dispatch_share(Dispatch *dispatch, tnp_dtype dtype, int slots);

/* Divides rows among workgroups as find_place() in shaders/workgroup.glsl expects, and returns how
 * many there are. */
int64_t dispatch_lanes(Dispatch *dispatch, int lanes, bool adjacent, int64_t part_length);

tnp_status dispatch_end(Dispatch *dispatch, int64_t groups, double work);

/* With one invocation for each of `count` things. */
tnp_status dispatch_end_flat(Dispatch *dispatch, int64_t count, double work);

/* Whether an operand's elements lie closer together along its rows than across them. */
bool rows_are_adjacent(const Kernel *kernel, const Operand *operand, int outer_ndim);

#endif
