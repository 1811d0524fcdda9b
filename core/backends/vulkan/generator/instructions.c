#include "backends/vulkan/generator/instructions.h"

#include <string.h>

static bool is_one_of(tnp_dtype dtype, uint32_t types) { return types >> dtype & 1; }

static tnp_dtype widened(tnp_dtype dtype) {
  if (type_info[dtype].size >= 4 || dtype == TNP_FLOAT16)
    return dtype;
  return is_one_of(dtype, SIGNED) ? TNP_INT32 : TNP_UINT32;
}

Function function_for(const char *name, tnp_dtype dtype) {
  Function exact = library_function("%s_%s", name, type_info[dtype].name);
  return exact ? exact : library_function("%s_%s", name, type_info[widened(dtype)].name);
}

Function combiner_for(Opcode code, tnp_dtype dtype) {
  switch (code) {
  case OP_SCATTER: return 0;
  case OP_PROD:
  case OP_CUMPROD: return function_for("multiply", dtype);
  case OP_MAX: return function_for("maximum", dtype);
  case OP_MIN: return function_for("minimum", dtype);
  case OP_ARGMAX:
  case OP_ARGMIN: return library_function("earlier_entry");
  default: return function_for("add", dtype);
  }
}

tnp_dtype entry_dtype(tnp_dtype dtype) {
  return type_info[dtype].size <= 4 ? TNP_UINT64 : TNP_COMPLEX128;
}

int term_inputs(const Instruction *instruction) {
  switch (instruction->code) {
  case OP_LOAD:
  case OP_IOTA:
  case OP_CONSTANT: return 0;
  case OP_STORE: return 1;
  default:
    return instruction->code > OP_STORE ? 2 : operation_info[instruction->code].operand_count;
  }
}

static Term call_with(Dispatch *dispatch, Function function, int count, const Term *arguments) {
  Recipe *recipe = &dispatch->recipe;
  Call *added = &recipe->calls[recipe->call_count++];
  *added = (Call){function, .argument_count = count};
  memcpy(added->arguments, arguments, (size_t)count * sizeof *arguments);
  return recipe->call_count;
}

static Term call(Dispatch *dispatch, Function function, Term x) {
  return call_with(dispatch, function, 1, &x);
}

static Term offset_of(Dispatch *dispatch, int channel) {
  return call(dispatch, library_function("offset_of"), LITERAL | channel);
}

static Term constant(Dispatch *dispatch, const void *bits, size_t bytes) {
  int index = dispatch->constant_count++;
  memcpy(dispatch->step.parameters.constants[index], bits, bytes);
  return call(dispatch, library_function("constant_at"), LITERAL | index);
}

/* Extends the low bits of a narrow integer over its word again. */
static Term wrapped(Dispatch *dispatch, tnp_dtype dtype, Term x) {
  if (type_info[dtype].size >= 4 || !is_one_of(dtype, INTEGERS))
    return x;
  return call(dispatch, library_function("wrap_%s", type_info[dtype].name), x);
}

/* The next type on the way of a cast, for which shaders/math/cast.glsl has a conversion. */
static tnp_dtype next_stop(tnp_dtype from, tnp_dtype to) {
  tnp_dtype real_from = result_dtype(RESULT_REAL, from), real_to = result_dtype(RESULT_REAL, to);
  if (from == TNP_FLOAT16)
    return TNP_FLOAT32;
  if (from != real_from)
    return to == TNP_BOOL || to != real_to ? to : real_from;
  if (to != real_to)
    return from == real_to ? to : real_to;
  if (is_one_of(from, FLOATS))
    return is_one_of(to, INTEGERS) && to != TNP_UINT64 ? TNP_INT64 : to;
  /* An integer that float32 would round is too large for float16 in any case. */
  if (to == TNP_FLOAT16)
    return TNP_FLOAT32;
  return is_one_of(to, FLOATS) || from == TNP_INT64 ? to : TNP_INT64;
}

static Term cast(Dispatch *dispatch, tnp_dtype from, tnp_dtype to, Term x) {
  while (from != to) {
    tnp_dtype next = next_stop(from, to);
    if (from == TNP_INT64 && is_one_of(next, INTEGERS))
      return wrapped(dispatch, to, x);
    if (from != TNP_UINT64 || next != TNP_INT64)
      x = call(dispatch,
               library_function("%s_to_%s", type_info[widened(from)].name, type_info[next].name),
               x);
    from = next;
  }
  return x;
}

static Function operation_function(int code, tnp_dtype dtype) {
  switch (code) {
  case OP_WHERE: return library_function("where");
  case OP_SORT_ENTRY: return function_for("sort", dtype);
  case OP_ENTRY_POSITION: return library_function("entry_position");
  case OP_ATTAINS: return function_for("attains", dtype);
  case OP_FORWARD: return function_for("forward", dtype);
  default: return function_for(operation_info[code].name, dtype);
  }
}

static Term store(Dispatch *dispatch, int channel, Term x) {
  Term arguments[] = {offset_of(dispatch, channel), x};
  call_with(dispatch, dispatch_storer(dispatch, channel), 2, arguments);
  return x;
}

static Term load(Dispatch *dispatch, const Instruction *instruction) {
  int channel = dispatch_channel(dispatch, instruction->operand, false);
  Term x = GIVEN;
  if (dispatch->kernel->family != FAMILY_MATMUL || channel != 0)
    x = call(dispatch, dispatch_loader(dispatch, channel), offset_of(dispatch, channel));
  return wrapped(dispatch, instruction->dtype, x);
}

/* Cutting a kernel moves the address of a counting operand as if it had int64 elements. */
static Term count_up(Dispatch *dispatch, int operand) {
  int64_t first = (intptr_t)dispatch->kernel->operands[operand].at.address / 8;
  Term arguments[2] = {offset_of(dispatch, dispatch_counter(dispatch, operand))};
  arguments[1] = constant(dispatch, &first, sizeof first);
  return call_with(dispatch, library_function("iota"), 2, arguments);
}

static Term translate(Dispatch *dispatch, const Instruction *instruction, const Term *values) {
  Term inputs[3] = {0};
  int count = term_inputs(instruction);
  for (int i = 0; i < count; i++)
    inputs[i] = values[instruction->inputs[i]];
  tnp_dtype dtype = instruction->dtype;
  tnp_dtype input_dtype = dispatch->kernel->instructions[count ? instruction->inputs[0] : 0].dtype;
  switch (instruction->code) {
  case OP_LOAD: return load(dispatch, instruction);
  case OP_IOTA: return count_up(dispatch, instruction->operand);
  case OP_CONSTANT:
    return wrapped(dispatch, dtype,
                   constant(dispatch, instruction->constant, type_info[dtype].size));
  case OP_STORE:
    return store(dispatch, dispatch_channel(dispatch, instruction->operand, true), inputs[0]);
  case OP_CAST: return cast(dispatch, input_dtype, dtype, inputs[0]);
  default:
    return wrapped(
        dispatch, dtype,
        call_with(dispatch, operation_function(instruction->code, input_dtype), count, inputs));
  }
}

void dispatch_evaluate(Dispatch *dispatch, int count, int result) {
  const Kernel *kernel = dispatch->kernel;
  Term values[MAX_INSTRUCTIONS] = {0};
  bool owes_result = kernel->family == FAMILY_MATMUL;
  for (int i = 0; i < count; i++) {
    const Instruction *instruction = &kernel->instructions[i];
    values[i] = translate(dispatch, instruction, values);
    if (instruction->code == OP_STORE &&
        dispatch_channel(dispatch, instruction->operand, true) == 0)
      owes_result = false;
  }
  if (owes_result)
    store(dispatch, 0, GIVEN);
  dispatch->recipe.result = result < 0 ? GIVEN : values[result];
}

bool needs_too_many_bindings(const Gpu *gpu, const Kernel *kernel) {
  return binding_count_of(kernel) > gpu->traits.binding_count;
}

static bool loops(int code) {
  return code == OP_FLOOR_DIVIDE || code == OP_REMAINDER || code == OP_FMOD || code == OP_GCD;
}

bool has_long_loops(const Kernel *kernel) {
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *instruction = &kernel->instructions[i];
    if (loops(instruction->code) ||
        (instruction->code == OP_POWER && !is_one_of(instruction->dtype, FLOATS)))
      return true;
  }
  return false;
}

/* Consumer cards run float64 at a thirty-second of the rate of float32, or less. */
double arithmetic_work(tnp_dtype dtype) {
  switch (dtype) {
  case TNP_COMPLEX128: return 128;
  case TNP_FLOAT64: return 32;
  case TNP_COMPLEX64:
  case TNP_INT64:
  case TNP_UINT64: return 4;
  default: return 1;
  }
}

static int operations_in(int code) {
  if (loops(code))
    return 512;
  bool is_function = (code >= OP_SQRT && code <= OP_ERFC) || code == OP_POWER ||
                     code == OP_ARCTAN2 || code == OP_HYPOT || code == OP_DIVIDE ||
                     code == OP_THREEFRY;
  return is_function ? 128 : 2;
}

double work_per_point(const Kernel *kernel) {
  double work = ELEMENT_WORK;
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *at = &kernel->instructions[i];
    work += at->code >= OP_LOAD ? ELEMENT_WORK / 2.0
                                : operations_in(at->code) * arithmetic_work(at->dtype);
  }
  return work;
}

int64_t fused_point_limit(const Gpu *gpu, const Kernel *kernel) {
  return smaller(point_limit(gpu), (int64_t)(gpu->traits.work_limit / work_per_point(kernel)));
}

/* Moving and choosing work on bits, and so do casts between floats. */
static bool computes_on(const Kernel *kernel, uint32_t types) {
  bool scatter_adds = kernel->family == FAMILY_SCATTER && kernel->code == OP_SCATTER_ADD;
  if ((scatter_adds || kernel->family == FAMILY_PREFIX_SCAN || kernel->family == FAMILY_SORT ||
       kernel->family == FAMILY_MATMUL) &&
      is_one_of(kernel->operands[1].dtype, types))
    return true;
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *at = &kernel->instructions[i];
    if (at->code == OP_WHERE || at->code == OP_IOTA || at->code >= OP_LOAD)
      continue;
    tnp_dtype input = kernel->instructions[at->inputs[0]].dtype;
    if (at->code == OP_CAST ? is_one_of(input, BITS) && is_one_of(at->dtype, types)
                            : is_one_of(input, types))
      return true;
  }
  return false;
}

/* An operation whose shader function has not been written runs on the CPU. */
static const char *unwritten_operation(const Kernel *kernel) {
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *at = &kernel->instructions[i];
    if (at->code < ELEMENTWISE_COUNT && at->code != OP_CAST &&
        !operation_function(at->code, kernel->instructions[at->inputs[0]].dtype))
      return operation_info[at->code].name;
  }
  return NULL;
}

const char *gpu_lacks(const Gpu *gpu, const Kernel *kernel) {
  if (kernel->family == FAMILY_COMPOSITE)
    return composite_names[kernel->composite.kind];
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *at = &kernel->instructions[i];
    if (at->code == OP_CAST &&
        (at->dtype == TNP_BFLOAT16) != (kernel->instructions[at->inputs[0]].dtype == TNP_BFLOAT16))
      return "bfloat16";
  }
  if (!gpu->traits.float64 && computes_on(kernel, 1 << TNP_FLOAT64 | 1 << TNP_COMPLEX128))
    return "float64";
  bool finds =
      kernel->family == FAMILY_REDUCE && (kernel->code == OP_ARGMAX || kernel->code == OP_ARGMIN);
  if ((finds || kernel->family == FAMILY_SORT) && kernel->shape[kernel->ndim - 1] > INT32_MAX)
    return "an order for axes of 2^31 elements or more";
  return unwritten_operation(kernel);
}
