/* The shader of a row program. Reductions that do not depend on each other form a round. The shader
 * makes one pass over the row for each round, and one more if it then stores a value at every
 * element. */
#include <string.h>

#include "backends/vulkan/kernels/row_layout.h"

/* Loads in flight for each invocation, and the most chunks that it holds in registers. */
enum {
  STREAMED_CHUNKS = 4,
  MOST_HELD_CHUNKS = 8,
  MOST_HELD_WORDS = 96,
  MOST_UNROLLED_INSTRUCTIONS = 640
};

typedef struct RowWriter {
  Body body;
  const Kernel *kernel;
  const RowLayout *layout;
  const RowPart *part;
  int rounds[MAX_INSTRUCTIONS]; /* how many rounds of reductions each value waits for */
  int last_round, storing_pass;
  bool held[MAX_INSTRUCTIONS]; /* made in an earlier pass, and still in registers */
} RowWriter;

static bool is_per_element(const RowWriter *writer, int value) {
  return writer->body.variation.axes[value] & row_axes(writer->kernel);
}

static bool has_effect(int code) { return code == OP_STORE || code == OP_CHECK; }

static void find_rounds(RowWriter *writer) {
  const Kernel *kernel = writer->kernel;
  for (int i = 0; i < kernel->instruction_count; i++) {
    const Instruction *at = &kernel->instructions[i];
    int round = 0;
    for (int k = 0; k < inputs_of(at->code); k++)
      round = (int)larger(round, writer->rounds[at->inputs[k]]);
    writer->rounds[i] = round + is_reduction(at->code);
    writer->last_round = (int)larger(writer->last_round, writer->rounds[i]);
    if (is_reduction(at->code) || (has_effect(at->code) && is_per_element(writer, i)))
      writer->storing_pass = (int)larger(writer->storing_pass, round);
  }
}

static bool reduces_in(const RowWriter *writer, int value, int pass) {
  return is_reduction(writer->kernel->instructions[value].code) &&
         writer->rounds[value] == pass + 1;
}

/* Marks the values that a pass reads or makes at each element. */
static void find_needed(const RowWriter *writer, int pass, bool *needed) {
  const Kernel *kernel = writer->kernel;
  memset(needed, 0, (size_t)kernel->instruction_count * sizeof *needed);
  for (int i = kernel->instruction_count - 1; i >= 0; i--) {
    const Instruction *at = &kernel->instructions[i];
    needed[i] |= pass == writer->storing_pass && has_effect(at->code) && is_per_element(writer, i);
    if ((needed[i] && !writer->held[i]) || reduces_in(writer, i, pass))
      for (int k = 0; k < inputs_of(at->code); k++)
        needed[at->inputs[k]] |= is_per_element(writer, at->inputs[k]);
  }
}

/* Whether a lane's part of the row, with the values that later passes reuse, fits in registers. */
static bool can_hold_row(RowWriter writer) {
  const RowLayout *layout = writer.layout;
  int64_t words = 0, instructions = 0, elements = layout->steps * layout->pack.width;
  bool needed[MAX_INSTRUCTIONS];
  for (int pass = 0; pass <= writer.storing_pass; pass++) {
    find_needed(&writer, pass, needed);
    int64_t carried = 0;
    for (int i = 0; i < writer.kernel->instruction_count; i++) {
      carried += needed[i] && writer.held[i] ? words_of(writer.kernel->instructions[i].dtype) : 0;
      instructions += needed[i] && !writer.held[i];
      writer.held[i] |= needed[i];
    }
    words = larger(words, carried);
  }
  return words > 0 && !layout->general && layout->steps <= MOST_HELD_CHUNKS &&
         words * elements <= MOST_HELD_WORDS &&
         instructions * elements <= MOST_UNROLLED_INSTRUCTIONS;
}

static int streamed_chunks(const Kernel *kernel, const RowLayout *layout) {
  int64_t room = MOST_UNROLLED_INSTRUCTIONS / 2 / (kernel->instruction_count * layout->pack.width);
  if (layout->general || room < 2 || layout->steps < 2)
    return 1;
  return room < STREAMED_CHUNKS || layout->steps < STREAMED_CHUNKS ? 2 : STREAMED_CHUNKS;
}

static Reducer reducer_of(const RowWriter *writer, int value) {
  const Instruction *at = &writer->kernel->instructions[value];
  return writer->part ? writer->part->reducer
                      : reducer_for(at->code, writer->kernel->instructions[at->inputs[0]].dtype);
}

static void define_reductions(RowWriter *writer) {
  Shader *shader = writer->body.shader;
  int words = 1;
  for (int i = 0; i < writer->kernel->instruction_count; i++)
    if (is_reduction(writer->kernel->instructions[i].code))
      words = (int)larger(words, words_of(reducer_of(writer, i).state));
  define_number(shader, "SHARED_WORDS", words);
  shader_include(shader, "kernels/rows");
  for (int i = 0; i < writer->kernel->instruction_count; i++) {
    if (!is_reduction(writer->kernel->instructions[i].code))
      continue;
    Reducer reducer = reducer_of(writer, i);
    bool native = reducer.across_subgroup && shader->subgroup_size > 1;
    shader_print(shader, "ACROSS_ROW(across%d, %s, %d, %s, %s)\n", i, reducer.combine.text,
                 words_of(reducer.state), native ? "true" : "false",
                 native ? reducer.across_subgroup : "unchanged");
  }
}

static void start_total(RowWriter *writer, int value) {
  Shader *shader = writer->body.shader;
  Reducer reducer = reducer_of(writer, value);
  shader_print(shader, "Value total%d[WIDTH];\nFOR(lane, WIDTH) total%d[lane] = %s;\n", value,
               value,
               value_parameter(shader, reducer.identity, type_info[reducer.state].size).text);
}

static void add_to_total(RowWriter *writer, int value) {
  Reducer reducer = reducer_of(writer, value);
  shader_print(
      writer->body.shader,
      "FOR(lane, WIDTH) if (present && lane < count)\n"
      "total%d[lane] = %s(total%d[lane], %s(%s, FIRST_INDEX + element + lane %% PACK_LENGTH));\n",
      value, reducer.combine.text, value, reducer.enter.text,
      value_name(&writer->body, writer->kernel->instructions[value].inputs[0]).text);
}

static void finish_total(RowWriter *writer, int value) {
  Reducer reducer = reducer_of(writer, value);
  if (pack_length(writer->layout) > 1)
    shader_print(writer->body.shader,
                 "FOR(lane, WIDTH - 1) total%d[0] = %s(total%d[0], total%d[lane + 1]);\n", value,
                 reducer.combine.text, value, value);
  body_assign(&writer->body, value,
              snippet("%s(across%d(total%d[%s]))", reducer.finish.text, value, value,
                      is_packed(&writer->body, value) ? "lane" : "0")
                  .text);
}

static void for_each_reduction(RowWriter *writer, int pass, void (*write)(RowWriter *, int value)) {
  for (int i = 0; i < writer->kernel->instruction_count; i++)
    if (reduces_in(writer, i, pass))
      write(writer, i);
}

static void write_pass(RowWriter *writer, int pass) {
  Body *body = &writer->body;
  const Kernel *kernel = writer->kernel;
  bool needed[MAX_INSTRUCTIONS];
  find_needed(writer, pass, needed);
  for_each_reduction(writer, pass, start_total);
  shader_print(body->shader, "OVER_ROW {\nENTER_CHUNK\n");
  declare_coordinates(body->shader, "element", outer_ndim_of(kernel), kernel->ndim);
  body_locate(body, "at", "row", outer_ndim_of(kernel), kernel->ndim);
  for (int i = 0; i < kernel->instruction_count; i++) {
    if (needed[i] && !writer->held[i])
      body_write(body, i);
    writer->held[i] |= needed[i] && body->held_axes;
  }
  for_each_reduction(writer, pass, add_to_total);
  shader_print(body->shader, "}\nlive = has_row();\n");
  body->place = "row";
  for_each_reduction(writer, pass, finish_total);
}

/* Writes the values that are constant along a row and become available after this round of
 * reductions. */
static void write_row_values(RowWriter *writer, int round) {
  for (int i = 0; i < writer->kernel->instruction_count; i++) {
    int code = writer->kernel->instructions[i].code;
    if (writer->rounds[i] == round && !is_per_element(writer, i) && !is_reduction(code) &&
        code != OP_STORE)
      body_write(&writer->body, i);
  }
}

static void write_main(RowWriter *writer) {
  Body *body = &writer->body;
  Shader *shader = body->shader;
  const Kernel *kernel = writer->kernel;
  shader_print(shader, "void main() {\nlive = has_row();\n");
  declare_coordinates(shader, writer->layout->adjacent ? "own_row()" : "own_row() * WIDTH", 0,
                      outer_ndim_of(kernel));
  body_locate(body, "row", NULL, 0, outer_ndim_of(kernel));
  if (writer->part && writer->part->length)
    shader_print(shader,
                 "const uint first = c0 * PART_LENGTH, end = min(first + PART_LENGTH, LENGTH);\n");
  else
    shader_print(shader, "const uint first = 0u, end = LENGTH;\n");
  for (int i = 0; i < kernel->instruction_count && body->held_axes; i++)
    if (is_per_element(writer, i) && kernel->instructions[i].code != OP_STORE)
      body_declare(body, i);

  for (int round = 0; round <= writer->last_round; round++) {
    write_row_values(writer, round);
    if (round <= writer->storing_pass)
      write_pass(writer, round);
  }
  shader_print(shader, "live = live && LANE == 0u;\nconst uint count = WIDTH;\n");
  for (int i = 0; i < kernel->instruction_count; i++)
    if (kernel->instructions[i].code == OP_STORE && !is_per_element(writer, i))
      body_write(body, i);
  shader_print(shader, "}\n");
}

tnp_status add_row_shader(Builder *builder, const Kernel *kernel, const RowLayout *layout,
                          const RowPart *part) {
  Shader shader;
  RowWriter writer = {.kernel = kernel, .layout = layout, .part = part};
  shader_begin(&shader, builder, kernel, layout->threads, layout->adjacent && layout->lanes > 1);
  shader.general = layout->general;
  body_begin(&writer.body, &shader, layout->pack, 0);
  find_rounds(&writer);

  bool holds = can_hold_row(writer);
  int64_t chunks = holds ? layout->steps : streamed_chunks(kernel, layout);
  int64_t length = points_over(kernel, outer_ndim_of(kernel), kernel->ndim),
          part_length = part ? part->length : 0;
  int64_t stride = chunks * layout->lanes * pack_length(layout);
  writer.body.held_axes = holds ? row_axes(kernel) : 0;
  define_number(&shader, "LANES", layout->lanes);
  define_number(&shader, "CHUNKS", chunks);
  define_number(&shader, "HOLDS_ROW", holds);
  define_flag(&shader, "ADJACENT", layout->adjacent);
  define_flag(&shader, "EVEN",
              !layout->general && length % stride == 0 && part_length % stride == 0);
  define_flag(&shader, "RAGGED", length % pack_length(layout) != 0);
  define_as(&shader, "ROW_COUNT", parameter(&shader, layout->row_count));
  define_as(&shader, "LENGTH", parameter(&shader, length));
  define_as(&shader, "PART_LENGTH", parameter(&shader, part_length));
  define_as(&shader, "FIRST_INDEX", parameter(&shader, part ? part->first_index : 0));
  define_reductions(&writer);
  write_main(&writer);

  double points = (double)points_over(kernel, 0, outer_ndim_of(kernel)) *
                  (double)(part_length ? part_length : length);
  return shader_finish(&shader, layout->groups,
                       points * work_per_point(kernel) * (holds ? 1 : writer.storing_pass + 1));
}
