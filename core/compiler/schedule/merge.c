/* Merging steps that walk the same shape: maps into kernels with several outputs, into reductions,
 * and into the epilogues of matmuls. Each step in turn looks for an earlier one to join, either by
 * moving up to it or by drawing it down. Both moves keep the steps in a valid order. */
#include "compiler/schedule/align.h"

typedef struct Merger {
  Compiler *compiler;
  Block *block;
  int previous; /* the position of the last step that has had its turn, or 0 */
} Merger;

static bool loads(const Step *step, const Value *value) {
  for (const Term *term = step->terms; term < step->terms + step->term_count; term++)
    if (term->code == OP_LOAD && term->value == value)
      return true;
  return false;
}

/* Whether the updates that `step` makes can still be made in place beside the work of `other`. One
 * that goes on from the other's must be alone in using that, and must write elsewhere. */
static bool updates_can_share(const Step *step, const Step *other) {
  for (const Store *store = step->stores; store < step->stores + step->store_count; store++) {
    const Value *initial = store->value->initial;
    if (!initial)
      continue;
    if (loads(step, initial) || loads(other, initial))
      return false;
    if (initial->step != other)
      continue;
    if (!initial->initial || initial->readers > 1 || value_escapes(initial))
      return false;
    for (const Store *part = other->stores; part < other->stores + other->store_count; part++)
      if (part->value == initial &&
          !accesses_are_disjoint(&part->access, &store->access, &step->shape))
        return false;
  }
  return true;
}

static bool may_join(Step *host, Step *guest) {
  if (host->device != guest->device || (host->node && !step_is_matmul(host)) ||
      (!step_is_map(host) && !step_is_map(guest)))
    return false;
  /* A matmul or a reduction has its own best order, which unrelated work should not keep. */
  bool both_maps = step_is_map(host) && step_is_map(guest);
  return (both_maps || steps_are_linked(host, guest)) && align_steps(host, guest) &&
         updates_can_share(guest, host) && updates_can_share(host, guest);
}

static bool is_needed(const Store *store) {
  return store->code != OP_STORE || store->value->readers > 0 || value_escapes(store->value);
}

/* Counts the guest's loads that the host already has, as gone or as back again. */
static void count_shared_loads(const Step *guest, const int *indices, int host_terms, int change) {
  for (int i = 0; i < guest->term_count; i++)
    if (indices[i] < host_terms && guest->terms[i].code == OP_LOAD)
      guest->terms[i].value->readers += change;
}

/* Has the host's updates of a value write straight into the one that goes on from it. */
static void continue_update(Step *host, Value *value) {
  const Value *halfway = value->initial;
  value->initial = halfway->initial;
  for (Store *store = host->stores; store < host->stores + host->store_count; store++)
    if (store->value == halfway)
      store->value = value;
}

static void take_stores(Compiler *compiler, Step *host, const Step *guest, const int *indices) {
  int kept = 0;
  for (int i = 0; i < host->store_count; i++)
    if (is_needed(&host->stores[i]))
      host->stores[kept++] = host->stores[i];
  host->store_count = kept;

  for (int i = 0; i < guest->store_count; i++) {
    Store store = guest->stores[i];
    if (store.value->initial && store.value->initial->step == host)
      continue_update(host, store.value);
    store.term = indices[store.term];
    store.further = step_find_store(host, store.value) != NULL;
    store.value->step = host;
    APPEND(compiler, host->stores, host->store_count, store);
  }
}

/* Moves the guest's work into the host, if one kernel can hold both. */
static bool absorb(Compiler *compiler, Step *host, const Step *guest) {
  int indices[MAX_INSTRUCTIONS];
  int host_terms = host->term_count, added = 0, added_operands = 0;
  for (int i = 0; i < guest->term_count; i++) {
    const Term *term = &guest->terms[i];
    indices[i] = step_find_term(host, term->value, &term->access);
    if (indices[i] < 0) {
      indices[i] = host_terms + added++;
      added_operands += term->code == OP_LOAD || term->code == OP_IOTA;
    }
  }

  count_shared_loads(guest, indices, host_terms, -1);
  int stores = guest->store_count, iotas = 0;
  for (int i = 0; i < host->store_count; i++)
    stores -= !is_needed(&host->stores[i]);
  for (int i = 0; i < guest->term_count; i++)
    iotas += guest->terms[i].code == OP_IOTA;
  if (!step_fits(host, added + stores + 2 * iotas, added_operands + stores)) {
    count_shared_loads(guest, indices, host_terms, +1);
    return false;
  }

  for (int i = 0; i < guest->term_count; i++) {
    if (indices[i] < host_terms)
      continue;
    Term term = guest->terms[i];
    for (int k = 0; k < 3; k++)
      term.inputs[k] = indices[term.inputs[k]];
    APPEND(compiler, host->terms, host->term_count, term);
  }

  take_stores(compiler, host, guest, indices);
  host->reduced |= guest->reduced;
  return true;
}

/* Whether the guest's operands are ready by the host, and an input that it would like to overwrite
 * is done with. */
static bool can_move_up(const Block *block, const Step *guest, const Step *host) {
  for (int i = 0, count = step_read_count(guest); i < count; i++) {
    const Value *value = step_read(guest, i);
    if (value && value->step && value->step->position > host->position)
      return false;
  }
  for (int i = 0; i < guest->store_count; i++) {
    const Value *input = guest->stores[i].value->replaces;
    if (input && (input->last_read > host->position || block->last_fallible > host->position))
      return false;
  }
  return true;
}

/* Whether nothing in between needs the host's results, or would like to overwrite its operands. */
static bool can_move_down(const Step *host, const Step *guest) {
  for (int i = 0, count = step_write_count(host); i < count; i++)
    if (step_write(host, i) && step_write(host, i)->last_read > host->position)
      return false;
  for (int i = 0, count = step_read_count(host); i < count; i++) {
    const Value *value = step_read(host, i);
    if (value && value->overwritten_at > host->position && value->overwritten_at < guest->position)
      return false;
  }
  return true;
}

/* Returns the merged step, or NULL. */
static Step *try_merge(const Merger *merger, Step *host, Step *guest, bool downwards) {
  if (host->position >= guest->position || !may_join(host, guest) ||
      !(downwards ? can_move_down(host, guest) : can_move_up(merger->block, guest, host)) ||
      !absorb(merger->compiler, host, guest))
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

/* Tries the producers of what the guest loads, then its other readers, then the step before. */
static Step *find_host(const Merger *merger, Step *guest, bool maps_only, bool downwards) {
  int count = step_read_count(guest);
  const Step *tried = NULL;
  for (int i = 0; i <= 2 * count; i++) {
    const Value *value = i < 2 * count ? step_read(guest, i % count) : NULL;
    Step *host = NULL;
    if (i == 2 * count && !maps_only)
      host = step_at(merger, merger->previous);
    else if (value && i < count)
      host = value->step;
    else if (value && !maps_only)
      host = step_at(merger, value->last_read);
    if (!host || host == tried || (maps_only && !step_is_map(host)))
      continue;
    if (try_merge(merger, host, guest, downwards))
      return host;
    tried = host;
  }
  return NULL;
}

static Step *settle(const Merger *merger, Step *step) {
  if (step->node)
    return step;
  for (Step *merged; (merged = find_host(merger, step, true, true));)
    step = merged;
  Step *merged = find_host(merger, step, false, false);
  if (!merged)
    merged = find_host(merger, step, false, true);
  return merged ? merged : step;
}

void merge(Compiler *compiler, Block *block) {
  Merger merger = {compiler, block, 0};
  for (int i = 0; i < block->node_count; i++) {
    if (!block->steps[i])
      continue;
    step_note_reads(settle(&merger, block->steps[i]));
    if (block->steps[i])
      merger.previous = i + 1;
  }
}
