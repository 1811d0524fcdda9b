/* Ranks compare one digest of the whole call. Only if it differs do they compare term by term, to
 * explain the mismatch. */
#include "backends/mpi/meeting.h"

#include <stdio.h>

/* FNV-1a. */
uint64_t digest(uint64_t seed, const void *data, size_t bytes) {
  uint64_t state = seed ^ UINT64_C(0xcbf29ce484222325);
  for (size_t i = 0; i < bytes; i++)
    state = (state ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
  return state;
}

double tnp_mpi_digest(const char *text, size_t length) {
  return (double)(digest(0, text, length) % ((UINT64_C(1) << 53) - 1));
}

/* A call's terms are its topic, each of its arrays, and its structure. */
static int term_count(const Meeting *call) { return call->array_count + 2; }

static uint64_t term_digest(const Meeting *call, int term) {
  if (term == 0)
    return digest(call->topic, &call->array_count, sizeof call->array_count);
  if (term > call->array_count)
    return call->structure;
  const tnp_array *array = call->arrays[term - 1];
  return digest((uint64_t)array->dtype << 8, array->shape, array->ndim * sizeof(int64_t));
}

static uint64_t call_digest(const Meeting *call) {
  uint64_t state = 0;
  for (int term = 0; term < term_count(call); term++) {
    uint64_t part = term_digest(call, term);
    state = digest(state, &part, sizeof part);
  }
  return state;
}

typedef struct Statement {
  uint64_t digest;
  char text[sizeof(ShapeText) + 64];
} Statement;

/* A term's digest, and its text for an error message. The structure has no text. */
static Statement state_term(const Meeting *call, int term) {
  Statement statement = {.digest = term_digest(call, term)};
  if (term == 0) {
    (void)snprintf(statement.text, sizeof statement.text, "%s", call->activity);
  } else if (term <= call->array_count) {
    const tnp_array *array = call->arrays[term - 1];
    (void)snprintf(statement.text, sizeof statement.text, "%s %s",
                   core->type_info[array->dtype].name,
                   core->shape_text(array->ndim, array->shape).text);
  }
  return statement;
}

/* Exchanges statements. On entry both are this rank's; on return they are those of the two
 * `ranks`. */
static void hear(const Meeting *call, const int ranks[2], Statement statements[2]) {
  if (call->partner != EVERYONE) {
    MPI_Sendrecv_replace(&statements[ranks[1] == call->partner], sizeof(Statement), MPI_BYTE,
                         call->partner, TAG_DISPUTE, call->partner, TAG_DISPUTE, world.work,
                         MPI_STATUS_IGNORE);
    return;
  }
  for (int i = 0; i < 2; i++)
    MPI_Bcast(&statements[i], sizeof(Statement), MPI_BYTE, ranks[i], world.work);
}

/* Compares two ranks' calls term by term, and fails with the first difference. Other ranks only
 * receive, so their own calls may have any number of terms. */
static tnp_status explain_dispute(const Meeting *call, int first, int second) {
  const int ranks[2] = {first, second};
  Statement said[2];
  int term = -1;
  do {
    said[0] = said[1] = state_term(call, ++term);
    hear(call, ranks, said);
  } while (said[0].digest == said[1].digest);

  if (term == 0)
    return FAIL(TNP_INVALID, "the ranks disagree: rank %d %s, but rank %d %s", first + 1,
                said[0].text, second + 1, said[1].text);
  if (!said[0].text[0])
    return FAIL(TNP_INVALID,
                "the ranks disagree: the trees of ranks %d and %d differ in their "
                "keys or types",
                first + 1, second + 1);
  return FAIL(TNP_INVALID, "the ranks disagree: array %d is %s on rank %d, but %s on rank %d", term,
              said[0].text, first + 1, said[1].text, second + 1);
}

/* ORs together every rank's digest and its complement. A bit set in both shows a difference. */
static void begin_gathering(uint64_t bits[2], MPI_Request *request) {
  MPI_Iallreduce(MPI_IN_PLACE, bits, 2, MPI_UINT64_T, MPI_BOR, world.work, request);
}

/* Completes every request that a deadlock has left open. `gathering` may be MPI_REQUEST_NULL. */
static void call_off_meetings(MPI_Request gathering) {
  uint64_t unread[2] = {0};
  for (int rank = 0; rank < world.size; rank++)
    if (standstill()[rank].partner == world.rank)
      MPI_Recv(unread, 1, MPI_UINT64_T, rank, TAG_MEETING, world.work, MPI_STATUS_IGNORE);
  if (gathering == MPI_REQUEST_NULL)
    begin_gathering(unread, &gathering);
  MPI_Wait(&gathering, MPI_STATUS_IGNORE);
}

void help_call_off_meetings(void) { call_off_meetings(MPI_REQUEST_NULL); }

static tnp_status explain_deadlock(const Meeting *call) {
  int absent = call->partner;
  if (absent == EVERYONE)
    for (absent = 0; standstill()[absent].partner == EVERYONE;)
      absent++;
  return FAIL(TNP_INVALID, "the ranks would wait for ever: rank %d %s, but rank %d %s",
              world.rank + 1, call->activity, absent + 1, standstill()[absent].activity);
}

static int first_dissenter(uint64_t own) {
  uint64_t of_first = own;
  MPI_Bcast(&of_first, 1, MPI_UINT64_T, 0, world.work);
  int rank = own != of_first ? world.rank : world.size;
  MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_MIN, world.work);
  return rank;
}

static tnp_status meet_everyone(const Meeting *call, uint64_t own) {
  uint64_t bits[2] = {own, ~own};
  MPI_Request gathering;
  begin_gathering(bits, &gathering);
  if (!wait_for(&gathering, EVERYONE, call->activity)) {
    call_off_meetings(gathering);
    return explain_deadlock(call);
  }
  return bits[0] & bits[1] ? explain_dispute(call, 0, first_dissenter(own)) : TNP_OK;
}

/* The send is synchronous so that, once a rank has left the meeting, its partner cannot seem to be
 * still waiting for it. */
static tnp_status meet_partner(const Meeting *call, uint64_t own) {
  int partner = call->partner;
  uint64_t other;
  MPI_Request listening, telling;
  MPI_Irecv(&other, 1, MPI_UINT64_T, partner, TAG_MEETING, world.work, &listening);
  MPI_Issend(&own, 1, MPI_UINT64_T, partner, TAG_MEETING, world.work, &telling);
  bool met = wait_for(&listening, partner, call->activity);
  if (!met) {
    MPI_Cancel(&listening);
    MPI_Wait(&listening, MPI_STATUS_IGNORE);
    call_off_meetings(MPI_REQUEST_NULL);
  }
  MPI_Wait(&telling, MPI_STATUS_IGNORE);
  if (!met)
    return explain_deadlock(call);
  if (own == other)
    return TNP_OK;
  return partner < world.rank ? explain_dispute(call, partner, world.rank)
                              : explain_dispute(call, world.rank, partner);
}

tnp_status meet(const Meeting *call) {
  return (call->partner == EVERYONE ? meet_everyone : meet_partner)(call, call_digest(call));
}
