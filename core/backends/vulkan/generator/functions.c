#include "backends/vulkan/generator/functions.h"

#include <math.h>
#include <string.h>

static tnp_dtype widened(tnp_dtype dtype) {
  if (type_info[dtype].size >= 4 || type_is(dtype, NARROW))
    return dtype;
  return type_is(dtype, SIGNED) ? TNP_INT32 : TNP_UINT32;
}

Snippet function_for(const char *name, tnp_dtype dtype) {
  bool is_logical = dtype == TNP_BOOL && (strcmp(name, "add") == 0 || strcmp(name, "invert") == 0 ||
                                          strcmp(name, "accumulate") == 0);
  return snippet("%s_%s", name, type_info[is_logical ? dtype : widened(dtype)].name);
}

Snippet wrapper_for(tnp_dtype dtype) {
  if (type_info[dtype].size >= 4 || !type_is(dtype, INTEGERS))
    return (Snippet){""};
  return snippet("wrap_%s", type_info[dtype].name);
}

/* The next intermediate type of a cast. shaders/math/cast.glsl has a function for each such hop. */
static tnp_dtype next_stop(tnp_dtype from, tnp_dtype to) {
  tnp_dtype real_from = type_info[from].part, real_to = type_info[to].part;
  if (type_is(from, NARROW))
    return type_info[from].computes_in;
  if (from != real_from)
    return to == TNP_BOOL || to != real_to ? to : real_from;
  if (to != real_to)
    return from == real_to ? to : real_to;
  if (type_is(from, FLOATS))
    return type_is(to, INTEGERS) && to != TNP_UINT64 ? TNP_INT64 : to;
  /* An integer that float32 would round is too large for float16 in any case. */
  if (to == TNP_FLOAT16)
    return TNP_FLOAT32;
  bool is_long = type_info[from].size == 8;
  return type_is(to, FLOATS) || from == TNP_INT64 || (is_long && type_is(to, NARROW)) ? to
                                                                                      : TNP_INT64;
}

Snippet cast_of(tnp_dtype from, tnp_dtype to, const char *x) {
  Snippet value = snippet("%s", x);
  for (tnp_dtype next; from != to; from = next) {
    next = next_stop(from, to);
    if (from == TNP_INT64 && type_is(next, INTEGERS))
      return snippet("%s(%s)", wrapper_for(to).text, value.text);
    if (from != TNP_UINT64 || next != TNP_INT64)
      value =
          snippet("%s_to_%s(%s)", type_info[widened(from)].name, type_info[next].name, value.text);
  }
  return value;
}

static Reducer plain_reducer(const char *combine, tnp_dtype dtype) {
  Reducer reducer = {.enter = {"unchanged"},
                     .combine = function_for(combine, dtype),
                     .finish = {"unchanged"},
                     .state = widened(dtype)};
  if (*wrapper_for(dtype).text)
    reducer.finish = wrapper_for(dtype);
  return reducer;
}

/* For a complex state, sets both parts. */
static void set_identity(Reducer *reducer, double number) {
  tnp_dtype part = type_info[reducer->state].part;
  for (int at = 0; at < type_info[reducer->state].size; at += type_info[part].size)
    store_number(part, number, (char *)reducer->identity + at);
}

/* A sum starts from 0, but a running sum keeps a first element of -0. */
static Reducer sum_reducer(tnp_dtype dtype, bool running) {
  Reducer reducer = plain_reducer("add", dtype);
  if (running && type_is(dtype, INEXACT))
    set_identity(&reducer, -0.0);
  reducer.across_subgroup = dtype == TNP_FLOAT32 ? "subgroup_sum" : NULL;
  return reducer;
}

static Reducer product_reducer(tnp_dtype dtype) {
  Reducer reducer = plain_reducer("multiply", dtype);
  store_number(reducer.state, 1, reducer.identity);
  if (type_is(dtype, INEXACT))
    reducer.combine = function_for("combine_product", dtype);
  if (type_is(dtype, FLOATS)) {
    reducer.enter = function_for("enter_product", dtype);
    reducer.finish = function_for("finish_product", dtype);
    reducer.state = result_dtype(RESULT_COMPLEX, dtype);
  }
  return reducer;
}

static Reducer extreme_reducer(Opcode code, tnp_dtype dtype) {
  bool greatest = code == OP_MAX;
  if (dtype == TNP_FLOAT32)
    return (Reducer){.enter = snippet("enter_%s_float32", operation_info[code].name),
                     .combine = {"maximum_uint32"},
                     .finish = snippet("finish_%s_float32", operation_info[code].name),
                     .across_subgroup = "subgroup_greatest",
                     .state = TNP_UINT32};
  Reducer reducer = plain_reducer(greatest ? "maximum" : "minimum", dtype);
  if (type_is(dtype, INEXACT)) {
    set_identity(&reducer, greatest ? -INFINITY : INFINITY);
    return reducer;
  }
  uint64_t sign_bit = UINT64_C(1) << (8 * type_info[reducer.state].size - 1);
  uint64_t lowest = type_is(dtype, SIGNED) ? sign_bit : 0;
  reducer.identity[0] = greatest ? lowest : ~lowest;
  return reducer;
}

static Reducer search_reducer(Opcode code, tnp_dtype dtype) {
  return (Reducer){.enter =
                       function_for(code == OP_ARGMAX ? "enter_argmax" : "enter_argmin", dtype),
                   .combine = {"earlier_entry"},
                   .finish = {"entry_position"},
                   .state = type_info[dtype].size <= 4 ? TNP_UINT64 : TNP_COMPLEX128,
                   .identity = {UINT64_MAX, UINT64_MAX}};
}

Reducer reducer_for(Opcode code, tnp_dtype dtype) {
  switch (code) {
  case OP_PROD:
  case OP_CUMPROD: return product_reducer(dtype);
  case OP_MAX:
  case OP_MIN: return extreme_reducer(code, dtype);
  case OP_ARGMAX:
  case OP_ARGMIN: return search_reducer(code, dtype);
  default: return sum_reducer(dtype, code == OP_CUMSUM);
  }
}

Reducer taking_states(Reducer reducer) {
  reducer.enter = (Snippet){"unchanged"};
  return reducer;
}

Reducer giving_states(Reducer reducer) {
  reducer.finish = (Snippet){"unchanged"};
  return reducer;
}
