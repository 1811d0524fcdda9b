#include "backends/vulkan/kernels/dispatch.h"

#include <stdlib.h>

enum { GUARANTEED_GROUPS = 65535 };

int binding_count_of(const Kernel *kernel) {
  return __builtin_popcount(kernel_reads(kernel) | kernel_writes(kernel));
}

void dispatch_begin(Dispatch *dispatch, Builder *builder, const Kernel *kernel, const char *shader,
                    int outer_ndim) {
  *dispatch =
      (Dispatch){.builder = builder, .kernel = kernel, .first_counter = binding_count_of(kernel)};
  dispatch->recipe.hooks[HOOK_RUN] = library_function("%s_kernel", shader);
  dispatch->recipe.constants[GROUP_SIZE] = DEFAULT_GROUP_SIZE;
  Parameters *parameters = &dispatch->step.parameters;
  parameters->settings =
      (struct Settings){.ndim = kernel->ndim,
                        .outer_ndim = outer_ndim,
                        .rows = points_over(kernel, 0, outer_ndim),
                        .row_length = points_over(kernel, outer_ndim, kernel->ndim)};
  dispatch->settings = &parameters->settings;
  for (int axis = 0; axis < kernel->ndim; axis++)
    parameters->axes[axis].size = kernel->shape[axis];
}

/* A stride that does not fit belongs to an axis of length 1, where it is never used. */
static void set_strides(Dispatch *dispatch, int channel, int operand) {
  const Kernel *kernel = dispatch->kernel;
  dispatch->channel_end = (int)larger(dispatch->channel_end, channel + 1);
  for (int axis = 0; axis < kernel->ndim; axis++)
    dispatch->step.parameters.axes[axis].strides[channel] =
        (int32_t)kernel->operands[operand].strides[axis];
}

int dispatch_bind(Dispatch *dispatch, int operand, bool written) {
  const Operand *source = &dispatch->kernel->operands[operand];
  int channel = dispatch->step.binding_count++;
  BufferBinding *binding = &dispatch->step.bindings[channel];
  *binding =
      (BufferBinding){source->at, source->slot, type_info[source->dtype].size, .written = written};
  kernel_operand_span(dispatch->kernel, operand, &binding->low, &binding->high);
  dispatch->operands[channel] = operand;
  set_strides(dispatch, channel, operand);
  return channel;
}

void dispatch_bind_in_order(Dispatch *dispatch, int count) {
  static const Hook loads[] = {HOOK_LOAD_RESULT, HOOK_LOAD_FIRST, HOOK_LOAD_SECOND};
  for (int i = 0; i < count && i < 3; i++)
    dispatch->recipe.hooks[loads[i]] =
        dispatch_loader(dispatch, dispatch_bind(dispatch, i, i == 0));
  dispatch->recipe.hooks[HOOK_STORE_RESULT] = dispatch_storer(dispatch, 0);
}

static bool coincide(const Kernel *kernel, const Operand *a, const Operand *b) {
  bool same = a->slot == b->slot && (a->slot || a->at.buffer == b->at.buffer) &&
              a->at.address == b->at.address &&
              type_info[a->dtype].size == type_info[b->dtype].size;
  for (int axis = 0; axis < kernel->ndim && same; axis++)
    same = a->strides[axis] == b->strides[axis] || kernel->shape[axis] == 1;
  return same;
}

int dispatch_channel(Dispatch *dispatch, int operand, bool written) {
  const Kernel *kernel = dispatch->kernel;
  for (int channel = 0; channel < dispatch->step.binding_count; channel++) {
    BufferBinding *binding = &dispatch->step.bindings[channel];
    int other = dispatch->operands[channel];
    if (other == operand ||
        ((written || binding->written) &&
         coincide(kernel, &kernel->operands[operand], &kernel->operands[other]))) {
      binding->written |= written;
      return channel;
    }
  }
  return dispatch_bind(dispatch, operand, written);
}

int dispatch_counter(Dispatch *dispatch, int operand) {
  int channel = dispatch->first_counter;
  for (; channel < dispatch->channel_end; channel++)
    if (dispatch->operands[channel] == operand)
      return channel;
  dispatch->operands[channel] = operand;
  set_strides(dispatch, channel, operand);
  return channel;
}

static Function accessor(const Dispatch *dispatch, const char *verb, int channel) {
  int size = dispatch->step.bindings[channel].item_size;
  bool narrow = size < 4 && dispatch->builder->gpu->traits.narrow_storage;
  return library_function("%s%s%d_%d", narrow ? "narrow_" : "", verb, size, channel);
}

Function dispatch_loader(const Dispatch *dispatch, int channel) {
  return accessor(dispatch, "load", channel);
}

Function dispatch_storer(const Dispatch *dispatch, int channel) {
  return accessor(dispatch, "store", channel);
}

void dispatch_share(Dispatch *dispatch, tnp_dtype dtype, int slots) {
  dispatch->recipe.constants[SHARED_WORDS] = divide_up(type_info[dtype].size, 4);
  dispatch->recipe.constants[SHARED_SLOTS] = slots;
}

int64_t dispatch_lanes(Dispatch *dispatch, int lanes, bool adjacent, int64_t part_length) {
  struct Settings *settings = dispatch->settings;
  settings->lanes = lanes;
  settings->lanes_adjacent = adjacent;
  settings->part_length = part_length;
  settings->parts = divide_up(settings->row_length, part_length);
  return divide_up(settings->rows, DEFAULT_GROUP_SIZE / lanes) * settings->parts;
}

tnp_status dispatch_end(Dispatch *dispatch, int64_t groups, double work) {
  GpuStep *step = &dispatch->step;
  step->groups[1] = divide_up(groups, GUARANTEED_GROUPS);
  step->groups[0] = divide_up(groups, step->groups[1]);
  step->groups[2] = 1;
  step->work = work;
  int channels = (int)round_up(dispatch->channel_end, 4);
  dispatch->recipe.hooks[HOOK_RESTART] = library_function("restart%d", channels);
  dispatch->recipe.hooks[HOOK_ADVANCE] = library_function("advance%d", channels);
  dispatch->recipe.binding_count = step->binding_count;
  for (int i = 0; i < step->binding_count; i++)
    dispatch->recipe.written |= step->bindings[i].written << i;
  TRY(pipeline_for_recipe(dispatch->builder->gpu, &dispatch->recipe, &step->pipeline));
  return add_step(dispatch->builder, step);
}

tnp_status dispatch_end_flat(Dispatch *dispatch, int64_t count, double work) {
  return dispatch_end(dispatch, divide_up(count, DEFAULT_GROUP_SIZE), work);
}

bool rows_are_adjacent(const Kernel *kernel, const Operand *operand, int outer_ndim) {
  for (int axis = outer_ndim - 1; axis >= 0; axis--)
    if (kernel->shape[axis] > 1)
      return operand->strides[axis] == 0 ||
             llabs(operand->strides[kernel->ndim - 1]) <= llabs(operand->strides[axis]);
  return true;
}
