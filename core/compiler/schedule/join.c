/* Two steps with the same loop shape can be joined if, at each point, the later one (the guest)
 * needs only what the earlier one (the host) computes at that point. The guest's loads of those
 * values are then replaced by the host's terms. */
#include "compiler/schedule/join.h"

#include "compiler/schedule/align.h"
#include "compiler/schedule/limits.h"

enum { IMPOSSIBLE = -1, ALWAYS_SHORT = 4 };

typedef struct Attempt {
  Compiler *compiler;
  const Step *maker;        /* the original of `host`, which its values' `step` points to */
  const Step *host, *guest; /* scratch copies, with the same shape */
  Step *joined;
  int host_copies[MAX_TERMS], guest_copies[MAX_TERMS]; /* indices in `joined`, plus 1 */
} Attempt;

/* Recursion is bounded by the size of a kernel, here and below. */
static int copy_host_term(Attempt *attempt, int index) {
  if (!attempt->host_copies[index]) {
    Term term = attempt->host->terms[index];
    for (int i = 0; i < term_input_count(&term); i++)
      term.inputs[i] = copy_host_term(attempt, term.inputs[i]);
    attempt->host_copies[index] = step_add_term(attempt->compiler, attempt->joined, &term) + 1;
  }
  return attempt->host_copies[index] - 1;
}

/* Whether the host stores no element of `value` that the access reaches. */
static bool misses_host(const Attempt *attempt, const Value *value, const Access *access) {
  const Step *host = attempt->host;
  for (const Store *store = host->stores; store < host->stores + host->store_count; store++)
    if (store->value == value && !accesses_are_disjoint(access, &store->access, &host->shape))
      return false;
  return true;
}

/* The term that replaces a guest's load of a value that the host produces, or IMPOSSIBLE. */
static int forward_load(Attempt *attempt, const Term *load) {
  const Step *host = attempt->host;
  const Store *store = step_find_store(host, load->value, &load->access);
  if (store)
    return copy_host_term(attempt, store->term);
  if (host->node && load->value == host->node->results[0]) {
    bool in_step = load->access.offset == 0 && access_is_contiguous(&load->access, &host->shape);
    return in_step ? step_add_term(attempt->compiler, attempt->joined, load) : IMPOSSIBLE;
  }
  if (!load->value->initial || !misses_host(attempt, load->value, &load->access))
    return IMPOSSIBLE;
  Term untouched = load_term(load->value->initial, &load->access);
  int known = step_find_term(host, &untouched);
  return known >= 0 ? copy_host_term(attempt, known)
                    : step_add_term(attempt->compiler, attempt->joined, &untouched);
}

static int copy_guest_term(Attempt *attempt, int index);

static int copy_new_guest_term(Attempt *attempt, Term term) {
  int known = step_find_term(attempt->host, &term);
  if (known >= 0)
    return copy_host_term(attempt, known);
  if (term_reads(&term) && term.value->step == attempt->maker)
    return term.code == OP_LOAD ? forward_load(attempt, &term) : IMPOSSIBLE;
  for (int i = 0; i < term_input_count(&term); i++) {
    int input = copy_guest_term(attempt, term.inputs[i]);
    if (input == IMPOSSIBLE)
      return IMPOSSIBLE;
    term.inputs[i] = input;
  }
  return step_add_term(attempt->compiler, attempt->joined, &term);
}

static int copy_guest_term(Attempt *attempt, int index) {
  if (!attempt->guest_copies[index])
    attempt->guest_copies[index] = copy_new_guest_term(attempt, attempt->guest->terms[index]) + 1;
  return attempt->guest_copies[index] - 1;
}

/* Whether anything but the two steps needs the value. join_steps has subtracted their own reads
 * from `readers`. */
static bool is_needed(const Value *value) { return value->readers > 0 || value_escapes(value); }

/* The value that the guest makes by updating `value`, or NULL. */
static Value *find_successor(const Step *guest, const Value *value) {
  for (const Store *store = guest->stores; store < guest->stores + guest->store_count; store++)
    if (store->value->initial == value)
      return store->value;
  return NULL;
}

/* A stored value's `initial` after the join: if it updates a value of the host's, that value's
 * `initial`. */
static Value *initial_when_joined(const Value *value, const Step *maker) {
  Value *initial = value->initial;
  return initial && initial->step == maker ? initial->initial : initial;
}

/* Where the guest updates a value of the host's, the host writes straight into the new value. */
static void copy_host_stores(Attempt *attempt) {
  const Step *host = attempt->host;
  for (int i = 0; i < host->store_count; i++) {
    Store store = host->stores[i];
    Value *successor = find_successor(attempt->guest, store.value);
    if (successor ? step_find_store(attempt->guest, successor, &store.access) != NULL
                  : !is_needed(store.value))
      continue;
    store.value = successor ? successor : store.value;
    store.term = copy_host_term(attempt, store.term);
    step_add_store(attempt->compiler, attempt->joined, store);
  }
}

static bool can_continue_update(const Attempt *attempt, const Store *store) {
  const Value *halfway = store->value->initial;
  return step_find_store(attempt->host, halfway, NULL) && !is_needed(halfway) &&
         find_successor(attempt->guest, halfway) == store->value &&
         (step_find_store(attempt->host, halfway, &store->access) ||
          misses_host(attempt, halfway, &store->access));
}

static bool copy_guest_stores(Attempt *attempt) {
  const Step *guest = attempt->guest;
  for (int i = 0; i < guest->store_count; i++) {
    Store store = guest->stores[i];
    const Value *initial = store.value->initial;
    if (initial && initial->step == attempt->maker && !can_continue_update(attempt, &store))
      return false;
    store.term = copy_guest_term(attempt, store.term);
    if (store.term == IMPOSSIBLE)
      return false;
    step_add_store(attempt->compiler, attempt->joined, store);
  }
  return true;
}

static bool updates_stay_in_place(const Step *joined, const Step *maker) {
  for (const Store *store = joined->stores; store < joined->stores + joined->store_count; store++) {
    const Value *initial = store->further ? NULL : initial_when_joined(store->value, maker);
    if (initial && !step_can_store_over(joined, store->value, initial))
      return false;
    for (int i = 0; joined->node && i < joined->node->operand_count; i++)
      if (joined->node->operands[i].base == initial)
        return false;
  }
  return true;
}

static bool has_reduction(const Step *step) {
  for (int i = 0; i < step->term_count; i++)
    if (is_reduction(step->terms[i].code))
      return true;
  return false;
}

/* The guest may use only some components of what the host gathers, but all must be checked. */
static bool keeps_checks(const Attempt *attempt) {
  for (int i = 0; i < attempt->host->term_count; i++)
    if (term_can_fail(&attempt->host->terms[i]) && !attempt->host_copies[i])
      return false;
  return true;
}

/* Leaves the result in joiner->joined. */
static bool try_join(Joiner *joiner, const Step *host, Axes host_unrolled, const Step *guest,
                     Axes guest_unrolled) {
  Compiler *compiler = joiner->compiler;
  if (!sizes_can_align(host, host_unrolled, guest, guest_unrolled) ||
      !unroll_step(compiler, host, host_unrolled, &joiner->host) ||
      !unroll_step(compiler, guest, guest_unrolled, &joiner->guest) ||
      !align_steps(&joiner->host, &joiner->guest, host))
    return false;
  Step *joined = &joiner->joined;
  Attempt attempt = {compiler, host, &joiner->host, &joiner->guest, joined, {0}, {0}};
  step_restart(joined, &joiner->host);
  joined->reduced |= joiner->guest.reduced;
  copy_host_stores(&attempt);
  return copy_guest_stores(&attempt) && keeps_checks(&attempt) &&
         (!joined->reduced || has_reduction(joined)) && step_fits(joined) &&
         updates_stay_in_place(joined, host);
}

/* How the axes of two steps correspond in the values that the host passes to the guest. */
typedef struct Links {
  bool exist;
  Axes host_axes, guest_axes; /* those that have a counterpart in the other, in every link */
} Links;

static Axes axes_with_counterpart(const Shape *shape, const Access *access,
                                  const Shape *other_shape, const Access *other) {
  Axes axes = 0;
  for (int axis = 0; axis < shape->ndim; axis++)
    for (int k = 0; k < other_shape->ndim; k++)
      if (access->strides[axis] == other->strides[k] &&
          shape->lengths[axis] == other_shape->lengths[k])
        axes |= 1U << axis;
  return axes;
}

static void note_link(Links *links, const Step *host, const Step *guest, const Value *value,
                      const Access *access) {
  if (!value || value->step != host)
    return;
  links->exist = true;
  const Store *store = step_find_store(host, value, NULL);
  if (!store)
    return;
  links->host_axes &= axes_with_counterpart(&host->shape, &store->access, &guest->shape, access);
  links->guest_axes &= axes_with_counterpart(&guest->shape, access, &host->shape, &store->access);
}

static Links find_links(const Step *host, const Step *guest) {
  Links links = {false, ~(Axes)0, ~(Axes)0};
  for (const Term *term = guest->terms; term < guest->terms + guest->term_count; term++)
    if (term_reads(term))
      note_link(&links, host, guest, term->value, &term->access);
  for (const Store *store = guest->stores; store < guest->stores + guest->store_count; store++)
    note_link(&links, host, guest, store->value->initial, &store->access);
  return links;
}

/* Whether two reductions would save a pass over something by sharing a kernel. */
static bool are_siblings(const Step *host, const Step *guest) {
  for (const Term *term = guest->terms; term < guest->terms + guest->term_count; term++)
    if (term->code == OP_LOAD && (moving_axes(&term->access) & guest->reduced) &&
        step_find_term(host, term) >= 0)
      return host->reduced == guest->reduced;
  return false;
}

/* The short axes, such as the components of a vector. The longest axis is never one of them. */
static Axes component_axes(const Step *step) {
  int longest = 0;
  for (int axis = 1; axis < step->shape.ndim; axis++)
    if (step->shape.lengths[axis] > step->shape.lengths[longest])
      longest = axis;
  int64_t limit = longest_unrolled(step->device);
  return short_axes(step, limit < ALWAYS_SHORT ? limit : ALWAYS_SHORT) & ~(1U << longest);
}

/* Tries to join with as little unrolling as possible: none, then the axes that the steps access
 * differently, then all component axes. */
static bool find_way_to_join(Joiner *joiner, const Step *host, const Step *guest) {
  Links links = find_links(host, guest);
  if (!links.exist) {
    /* A matmul or a reduction has its own best loop order, which should not be forced on unrelated
     * work. */
    bool both_maps = step_is_map(host) && step_is_map(guest);
    return (both_maps || are_siblings(host, guest)) && try_join(joiner, host, 0, guest, 0);
  }
  if (try_join(joiner, host, 0, guest, 0))
    return true;
  if (host->node)
    return false;

  int64_t longest = longest_unrolled(host->device);
  Axes of_host = short_axes(host, longest) & ~links.host_axes;
  Axes of_guest = short_axes(guest, longest) & ~links.guest_axes;
  if ((of_host || of_guest) && try_join(joiner, host, of_host, guest, of_guest))
    return true;
  Axes more_of_host = component_axes(host) & ~of_host;
  Axes more_of_guest = component_axes(guest) & ~of_guest;
  return (more_of_host || more_of_guest) &&
         try_join(joiner, host, of_host | more_of_host, guest, of_guest | more_of_guest);
}

bool join_steps(Joiner *joiner, Step *host, const Step *guest) {
  if (host->device != guest->device || guest->node ||
      (host->node && (!step_is_matmul(host) || guest->reduced)))
    return false;
  step_count_readers(host, -1);
  step_count_readers(guest, -1);
  if (!find_way_to_join(joiner, host, guest)) {
    step_count_readers(host, +1);
    step_count_readers(guest, +1);
    return false;
  }

  for (const Store *store = guest->stores; store < guest->stores + guest->store_count; store++)
    if (!store->further)
      store->value->initial = initial_when_joined(store->value, host);
  step_copy(joiner->compiler, host, &joiner->joined);
  for (int i = 0; i < host->store_count; i++)
    host->stores[i].value->step = host;
  step_count_readers(host, +1);
  return true;
}
