/* Merging steps: maps into kernels with several outputs, into the epilogues of matmuls, and with
 * reductions into row programs. Each step in turn (the guest) looks for an earlier one (the host)
 * to join. Either the guest moves up to the host's position or the host moves down, whichever keeps
 * the order valid. */
#include "compiler/schedule/join.h"

typedef struct Merger {
  Joiner joiner;
  Block *block;
  int previous; /* the position of the last step that has had its turn, or 0 */
} Merger;

static bool writes_for_caller(const Step *step) {
  for (int i = 0; i < step->store_count; i++)
    if (step->stores[i].value->reaches_caller)
      return true;
  return false;
}

/* Whether the guest can run at the host's position: its operands are ready by then, and nothing
 * later reads what it overwrites in place. */
static bool can_move_up(const Block *block, const Step *guest, const Step *host) {
  for (int i = 0, count = step_read_count(guest); i < count; i++) {
    const Value *value = step_read(guest, i);
    if (value && value->step && value->step->position > host->position)
      return false;
  }
  for (int i = 0; i < guest->store_count; i++) {
    const Value *value = guest->stores[i].value;
    if ((value->replaces && value->replaces->last_read > host->position) ||
        (value->initial && value->initial->last_read > host->position))
      return false;
  }
  return block->last_fallible < host->position || !writes_for_caller(guest);
}

/* Whether the host can run at the guest's position: no step in between reads its results or
 * overwrites its operands. */
static bool can_move_down(const Block *block, const Step *host, const Step *guest) {
  for (int i = 0, count = step_write_count(host); i < count; i++)
    if (step_write(host, i) && step_write(host, i)->last_read > host->position)
      return false;
  for (int i = 0, count = step_read_count(host); i < count; i++) {
    const Value *value = step_read(host, i);
    if (value && value->overwritten_at > host->position && value->overwritten_at < guest->position)
      return false;
  }
  return guest->position < block->nodes[host->position - 1]->next_write || !step_can_fail(host);
}

/* Returns the merged step, or NULL. */
static Step *try_merge(Merger *merger, Step *host, Step *guest, bool downwards) {
  const Block *block = merger->block;
  if (host->position >= guest->position ||
      !(downwards ? can_move_down(block, host, guest) : can_move_up(block, guest, host)) ||
      (writes_for_caller(host) && step_can_fail(guest)) ||
      !join_steps(&merger->joiner, host, guest))
    return NULL;
  Step **steps = merger->block->steps;
  steps[host->position - 1] = steps[guest->position - 1] = NULL;
  if (downwards)
    host->position = guest->position;
  return steps[host->position - 1] = host;
}

static Step *step_at(const Merger *merger, int position) {
  return position ? merger->block->steps[position - 1] : NULL;
}

typedef enum Hosts { MAPS_THAT_FEED_IT, ALL_THAT_FEED_IT, ANY_NEARBY } Hosts;

enum { MAX_HOSTS = 2 * MAX_OPERANDS + 1 };

typedef struct Candidates {
  int count;
  Step *steps[MAX_HOSTS];
} Candidates;

static void propose(Candidates *candidates, Step *host) {
  for (int i = 0; i < candidates->count; i++)
    if (candidates->steps[i] == host)
      return;
  if (host && candidates->count < MAX_HOSTS)
    candidates->steps[candidates->count++] = host;
}

/* Tries the producers of what the guest loads, then its other readers, then the step before. */
static Step *find_host(Merger *merger, Step *guest, Hosts hosts, bool downwards) {
  Candidates candidates = {0};
  const int count = step_read_count(guest);
  for (int i = 0; i < count; i++) {
    const Value *value = step_read(guest, i);
    if (value && value->step && (hosts != MAPS_THAT_FEED_IT || step_is_map(value->step)))
      propose(&candidates, value->step);
  }
  for (int i = 0; i < count && hosts == ANY_NEARBY; i++)
    if (step_read(guest, i))
      propose(&candidates, step_at(merger, step_read(guest, i)->last_read));
  if (hosts == ANY_NEARBY)
    propose(&candidates, step_at(merger, merger->previous));

  for (int i = 0; i < candidates.count; i++)
    if (try_merge(merger, candidates.steps[i], guest, downwards))
      return candidates.steps[i];
  return NULL;
}

static Step *merge_repeatedly(Merger *merger, Step *step, Hosts hosts, bool downwards) {
  for (Step *merged; !step->node && (merged = find_host(merger, step, hosts, downwards));)
    step = merged;
  return step;
}

static Step *settle(Merger *merger, Step *step) {
  if (step->node)
    return step;
  step = merge_repeatedly(merger, step, MAPS_THAT_FEED_IT, true);
  Step *merged = find_host(merger, step, ANY_NEARBY, false);
  if (!merged)
    merged = find_host(merger, step, ANY_NEARBY, true);
  /* More reductions may feed the merged step, as in a * sum(b) + sum(c). */
  return merged ? merge_repeatedly(merger, merged, ALL_THAT_FEED_IT, false) : step;
}

void merge(Compiler *compiler, Block *block) {
  Merger merger = {.joiner.compiler = compiler, .block = block};
  find_last_fallible(block);
  for (int i = 0; i < block->node_count; i++) {
    if (!block->steps[i])
      continue;
    step_note_reads(settle(&merger, block->steps[i]));
    if (block->steps[i])
      merger.previous = i + 1;
  }
}
