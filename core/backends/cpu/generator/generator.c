#include "backends/cpu/generator/generator.h"

#ifdef TNP_GENERATES_CODE
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "backends/cpu/generator/schedule.h"
#include "base/memory.h"
#include "base/platform.h"

enum {
  MAX_CODE_BYTES = 1 << 19,
  STEPS_PER_CALL = 10 /* that must be fused, to pay for calling a loop on one vector */
};

static int vector_words(void) { return cpu_instruction_set() == ISA_AVX512 ? 16 : 8; }

static void report_lanes(const Call *call, const Exchange *exchange, Fault *fault) {
  int64_t positions[MAX_WORDS], worst = INT64_MAX;
  memcpy(positions, exchange->arguments, sizeof positions);
  for (int i = 0; i < call->count; i++)
    if (exchange->mask[i] && positions[i] < worst)
      worst = positions[i];
  fault_report(fault, call->instruction, worst);
}

static __attribute__((sysv_abi)) void handle_call(const Call *call, Exchange *exchange,
                                                  const uintptr_t *bases) {
  if (!call->loop) {
    report_lanes(call, exchange, (Fault *)bases[BASE_FAULT]);
    return;
  }
  const LoopStrides layout = {.column_bytes = {0, call->x_bytes, call->y_bytes}};
  ((Loop)call->loop)(&layout, (TileSize){1, call->count}, exchange->results, exchange->arguments,
                     exchange->arguments + 4 * vector_words(), exchange->results);
}

/* The interpreter packs short rows end to end, and transposes a square at a time. And a kernel that
 * is a single one of its loops gains nothing from machine code. */
static bool suits_vectors(const Tiling *tiling) {
  const int64_t columns = tiling->shape[tiling->axes.column];
  const bool has_short_rows =
      columns <= SHORT_ROW && columns != vector_words() && tiling->tile.rows > MANY_ROWS;
  return tiling->kernel->family == FAMILY_LOOP ||
         (tiling->step_count - tiling->streamed_count > 1 && !has_short_rows &&
          !tiling->axes.transposes);
}

/* The interpreter also works out only once what is the same in every row. */
static bool repays_calls(const Routine *routine, const Tiling *tiling) {
  const Block body = routine->stretches[routine->stretch_count - 1].body;
  int calls = 0;
  for (int i = body.first; i < body.first + body.count; i++)
    calls += routine->graph.nodes[routine->steps[i].node].op == V_CALL;
  int fused = 0;
  for (const TileStep *step = tiling->steps; step < tiling->steps + tiling->step_count; step++)
    fused += step->form >= FORM_GRID || (step->form == FORM_ROW && tiling->tile.rows == 1);
  return routine->iterations > 0 || calls * STEPS_PER_CALL <= fused;
}

/* The pages are written, and only then made executable and no longer writable. */
static bool install(Tiling *tiling, const uint8_t *code, Assembled assembled) {
  static atomic_bool is_forbidden;
  void *pages = assembled.bytes > 0 && !is_forbidden ? pages_map(assembled.bytes) : NULL;
  if (!pages)
    return false;
  memcpy(pages, code, assembled.bytes);
  if (!pages_make_executable(pages, assembled.bytes)) {
    pages_unmap(pages, assembled.bytes);
    is_forbidden = true;
    return false;
  }
  counter_add(TNP_MACHINE_CODE_BYTES, (int64_t)assembled.bytes);
  tiling->code = (MachineCode){(TileCode *)pages, assembled.bytes, assembled.frame_bytes};
  return true;
}

typedef struct Workspace {
  Routine routine;
  uint8_t code[MAX_CODE_BYTES];
} Workspace;

void generate_machine_code(Tiling *tiling, const Pass *pass, bool even_if_slower) {
  if (cpu_instruction_set() == ISA_BASELINE || !(even_if_slower || suits_vectors(tiling)))
    return;
  /* Not from the counted heap: running short here is no error, and nothing is kept. */
  Workspace *work = malloc(sizeof *work);
  if (!work)
    return;
  Routine *routine = &work->routine;
  graph_start(&routine->graph, vector_words());
  schedule_routine(routine, tiling, pass);
  if (!routine->graph.has_failed && (even_if_slower || repays_calls(routine, tiling)) &&
      install(tiling, work->code, assemble(routine, handle_call, work->code, sizeof work->code)))
    tiling_suit_machine_code(tiling);
  free(work);
}

#else

void generate_machine_code(Tiling *tiling, const Pass *pass, bool even_if_slower) {
  (void)tiling, (void)pass, (void)even_if_slower;
}

#endif
