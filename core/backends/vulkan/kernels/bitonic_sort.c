/* Stable sorts. Elements become entries (shaders/math/order.glsl) in rows padded to a power of two,
 * a bitonic network sorts those, and their indices are the order. */
#include "backends/vulkan/generator/instructions.h"

/* A dispatch sees the entries of all rows as one list, and at most a window of it. */
typedef struct Network {
  Builder *builder;
  Operand entries;
  int64_t total, row_length, window;
} Network;

/* Operand 0 is `count` entries from `start`, and operand 1 as many from `gap` further on. */
static Kernel window_at(const Network *network, int64_t start, int64_t count, int64_t gap) {
  Kernel window = {.family = FAMILY_SORT, .ndim = 1, .shape = {count}, .operand_count = 2};
  for (int i = 0; i < 2; i++) {
    window.operands[i] = shifted(network->entries, start + i * gap);
    window.operands[i].strides[0] = 1;
  }
  return window;
}

static tnp_status add_blocks(const Network *network, int64_t first_size, int64_t last_size) {
  for (int64_t start = 0; start < network->total; start += network->window) {
    int64_t count = smaller(network->window, network->total - start);
    Kernel window = window_at(network, start, count, 0);
    Dispatch dispatch;
    dispatch_begin(&dispatch, network->builder, &window, "sort_block", 1);
    dispatch_bind_in_order(&dispatch, 1);
    dispatch_share(&dispatch, network->entries.dtype, SORT_BLOCK);
    *dispatch.settings = (struct Settings){.rows = count,
                                           .row_length = network->row_length,
                                           .first_index = start,
                                           .first_size = first_size,
                                           .last_size = last_size};
    TRY(dispatch_end(&dispatch, divide_up(count, SORT_BLOCK), 8.0 * ELEMENT_WORK * count));
  }
  return TNP_OK;
}

static tnp_status add_comparisons(const Network *network, int64_t size, int64_t gap) {
  bool spans_windows = gap >= network->window;
  for (int64_t start = 0; start < network->total; start += network->window) {
    if (spans_windows && start & gap)
      continue;
    int64_t count = smaller(network->window, network->total - start);
    int64_t pairs = spans_windows ? count : count / 2;
    Kernel window = window_at(network, start, spans_windows ? count : count - gap, gap);
    Dispatch dispatch;
    dispatch_begin(&dispatch, network->builder, &window, "sort_step", 1);
    dispatch_bind_in_order(&dispatch, 2);
    dispatch.step.bindings[1].written = true;
    dispatch.recipe.hooks[HOOK_STORE_FIRST] = dispatch_storer(&dispatch, 1);
    *dispatch.settings = (struct Settings){.rows = pairs,
                                           .row_length = network->row_length,
                                           .first_index = start,
                                           .last_size = size,
                                           .gap = gap};
    TRY(dispatch_end_flat(&dispatch, pairs, 4.0 * ELEMENT_WORK * pairs));
  }
  return TNP_OK;
}

static tnp_status add_network(const Network *network) {
  TRY(add_blocks(network, 2, smaller(network->row_length, SORT_BLOCK)));
  for (int64_t size = 2 * SORT_BLOCK; size <= network->row_length; size *= 2) {
    for (int64_t gap = size / 2; gap >= SORT_BLOCK; gap /= 2)
      TRY(add_comparisons(network, size, gap));
    TRY(add_blocks(network, size, size));
  }
  return TNP_OK;
}

static tnp_status add_entries(Builder *builder, const Kernel *kernel, Operand entries,
                              int64_t padded) {
  int last = kernel->ndim - 1;
  Operand counter = {.dtype = TNP_INT64};
  counter.strides[last] = 1;
  Kernel map = blank_kernel(FAMILY_MAP, kernel, kernel->ndim);
  int value = push_load(&map, kernel->operands[1]), index = push_access(&map, OP_IOTA, counter, 0);
  push_store(&map, entries, push_operation(&map, OP_SORT_ENTRY, entries.dtype, value, index));
  TRY(add_map(builder, &map));
  if (padded == kernel->shape[last])
    return TNP_OK;

  map = blank_kernel(FAMILY_MAP, kernel, kernel->ndim);
  map.shape[last] = padded - kernel->shape[last];
  push_store(&map, shifted(entries, kernel->shape[last]),
             push_constant(&map, entries.dtype, UINT64_MAX));
  return add_map(builder, &map);
}

static tnp_status add_order_by_key(Builder *builder, const Kernel *kernel, Operand order) {
  int last = kernel->ndim - 1;
  int64_t top = builder->scratch_top;
  Kernel padded = blank_kernel(FAMILY_MAP, kernel, kernel->ndim);
  padded.shape[last] = power_of_two_from(kernel->shape[last]);
  tnp_dtype dtype = entry_dtype(kernel->operands[1].dtype);
  int64_t room = smaller(point_limit(builder->gpu),
                         builder->gpu->traits.binding_bytes / type_info[dtype].size);
  Network network = {.builder = builder,
                     .entries = temporary(builder, &padded, padded.ndim, dtype),
                     .total = points_over(&padded, 0, padded.ndim),
                     .row_length = padded.shape[last],
                     .window = power_of_two_from(room + 1) / 2};
  TRY(add_entries(builder, kernel, network.entries, network.row_length));
  TRY(add_network(&network));

  Kernel map = blank_kernel(FAMILY_MAP, kernel, kernel->ndim);
  int entry = push_load(&map, network.entries);
  push_store(&map, order, push_operation(&map, OP_ENTRY_POSITION, TNP_INT64, entry, entry));
  TRY(add_map(builder, &map));
  builder->scratch_top = top;
  return TNP_OK;
}

/* Sorts by the imaginary parts and then, stably, by the rest of the key. */
static tnp_status add_order_in_two_passes(Builder *builder, const Kernel *kernel, Operand order) {
  Operand source = kernel->operands[1];
  Operand first = temporary(builder, kernel, kernel->ndim, TNP_INT64);
  Operand second = temporary(builder, kernel, kernel->ndim, TNP_INT64);
  Kernel pass = *kernel;
  pass.operands[1].dtype = TNP_FLOAT64;
  pass.operands[1] = shifted(pass.operands[1], 1);
  for (int axis = 0; axis < kernel->ndim; axis++)
    pass.operands[1].strides[axis] *= 2;
  TRY(add_order_by_key(builder, &pass, first));

  pass.operands[1] = temporary(builder, kernel, kernel->ndim, source.dtype);
  TRY(add_reordering(builder, kernel, pass.operands[1], source, first));
  TRY(add_order_by_key(builder, &pass, second));
  return add_reordering(builder, kernel, order, first, second);
}

static tnp_status add_argsort(Builder *builder, const Kernel *kernel, Operand order) {
  return kernel->operands[1].dtype == TNP_COMPLEX128
             ? add_order_in_two_passes(builder, kernel, order)
             : add_order_by_key(builder, kernel, order);
}

/* Gathering the values, rather than decoding keys, keeps the signs of zeros and NaNs. */
tnp_status add_sort(Builder *builder, const Kernel *kernel) {
  if (kernel->code == OP_ARGSORT)
    return add_argsort(builder, kernel, kernel->operands[0]);
  Operand order = temporary(builder, kernel, kernel->ndim, TNP_INT64);
  TRY(add_argsort(builder, kernel, order));
  return add_reordering(builder, kernel, kernel->operands[0], kernel->operands[1], order);
}
