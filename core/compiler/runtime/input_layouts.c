/* Copying a strided input at every call (and back, if it is written) would be slow. So a program is
 * compiled for the strides that it first sees, and copies only inputs whose strides differ. */
#include <stdlib.h>

#include "array/array.h"
#include "compiler/runtime/program.h"

/* Sparser layouts are not adopted, since a staging copy takes as much memory as the layout
 * spans. */
enum { MAX_SPAN_PER_ELEMENT = 8 };

/* Whether it is sure that no two of its elements are in the same place. */
static bool has_distinct_elements(const tnp_array *array) {
  for (int axis = 0; axis < array->ndim; axis++) {
    int64_t stride = llabs(array->strides[axis]), reach = 0;
    for (int other = 0; other < array->ndim; other++)
      if (other != axis && llabs(array->strides[other]) <= stride)
        reach += llabs(array->strides[other]) * (array->shape[other] - 1);
    if (array->shape[axis] > 1 && stride <= reach)
      return false;
  }
  return true;
}

/* In bytes, as addresses are. */
static Interval span_of(const tnp_array *array) {
  Interval span;
  array_span(array, &span.low, &span.high);
  return (Interval){span.low + (int64_t)array->address, span.high + (int64_t)array->address};
}

static bool is_worth_adopting(const Port *port, const tnp_array *array) {
  if (!array_is_stored(array) || array->contiguous || !port_matches(port, array))
    return false;
  Interval span = span_of(array);
  return span.high - span.low <= MAX_SPAN_PER_ELEMENT * (int64_t)array_bytes(array) &&
         has_distinct_elements(array);
}

static bool is_interleaved_with(const tnp_program *program, tnp_array *const *examples,
                                const Port *first, const tnp_array *array) {
  const tnp_array *leader = examples[first - program->inputs];
  Interval own = span_of(array), other = span_of(leader);
  if (leader->buffer != array->buffer || leader->device != array->device ||
      leader->dtype != array->dtype || own.high <= other.low || other.high <= own.low ||
      (own.low - other.low) % array->itemsize != 0)
    return false;
  for (const Port *port = first; port; port = port->next)
    if (arrays_may_overlap(examples[port - program->inputs], array))
      return false;
  return true;
}

static void measure_span(const tnp_program *program, tnp_array *const *examples, Port *first) {
  Interval all = {INT64_MAX, INT64_MIN};
  for (const Port *port = first; port; port = port->next) {
    Interval own = span_of(examples[port - program->inputs]);
    all = (Interval){own.low < all.low ? own.low : all.low,
                     own.high > all.high ? own.high : all.high};
  }
  int64_t itemsize = first->layout.itemsize;
  for (Port *port = first; port; port = port->next) {
    port->offset = ((int64_t)examples[port - program->inputs]->address - all.low) / itemsize;
    port->span = port == first ? (all.high - all.low) / itemsize : 0;
  }
}

void adopt_layouts(tnp_program *program, tnp_array *const *examples) {
  enum { MAX_SEARCHED = 32 }; /* only the latest layouts are searched, to keep this linear */
  Port *recent[MAX_SEARCHED];
  int count = 0;
  for (int i = 0; i < program->input_count; i++) {
    Port *port = &program->inputs[i];
    const tnp_array *array = examples[i];
    if (!is_worth_adopting(port, array))
      continue;
    port->layout.contiguous = false;
    for (int axis = 0; axis < array->ndim; axis++)
      port->layout.strides[axis] = array->shape[axis] > 1 ? array->strides[axis] : 0;

    for (int k = 0; k < count && k < MAX_SEARCHED && port->first == port; k++) {
      if (is_interleaved_with(program, examples, recent[k], array)) {
        port->first = recent[k];
        port->next = recent[k]->next;
        recent[k]->next = port;
      }
    }
    if (port->first == port)
      recent[count++ % MAX_SEARCHED] = port;
  }
  for (Port *port = program->inputs; port < program->inputs + program->input_count; port++)
    if (!port->layout.contiguous && port->first == port)
      measure_span(program, examples, port);
}
