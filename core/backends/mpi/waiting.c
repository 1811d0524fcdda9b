/* Deadlock detection. A rank that has waited for a while joins a round: an all-gather in which
 * every rank says what it is waiting for. If two rounds in a row are the same, all of those waits
 * were open at one moment. No timeout is involved: a rank that is still working joins no round,
 * however long it takes. */
#include "backends/mpi/waiting.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
  PATIENCE_NANOSECONDS = 5000000, /* spent spinning, before any round or nap */
  LONGEST_NAP_NANOSECONDS = 1000000,
  WAIT_PER_NAP = 32 /* so that naps lengthen a wait by a few percent at most */
};

static Wait current;

static struct {
  MPI_Request request;
  int64_t joined;
  Wait own;
  Wait *arriving, *last; /* one for each rank */
} rounds;

static size_t round_bytes(void) { return (size_t)world.size * sizeof(Wait); }

tnp_status waiting_begin(void) {
  rounds.arriving = core->heap_allocate(2, round_bytes());
  if (!rounds.arriving)
    return TNP_OUT_OF_MEMORY;
  rounds.last = rounds.arriving + world.size;
  rounds.request = MPI_REQUEST_NULL;
  return TNP_OK;
}

static void join_round(void) {
  rounds.own = current;
  rounds.joined++;
  MPI_Iallgather(&rounds.own, sizeof(Wait), MPI_BYTE, rounds.arriving, sizeof(Wait), MPI_BYTE,
                 world.watch, &rounds.request);
}

/* A round cannot be cancelled, so one that some ranks have joined must be completed. */
void waiting_end(void) {
  int64_t most;
  MPI_Allreduce(&rounds.joined, &most, 1, MPI_INT64_T, MPI_MAX, world.work);
  MPI_Wait(&rounds.request, MPI_STATUS_IGNORE);
  if (rounds.joined < most)
    join_round();
  MPI_Wait(&rounds.request, MPI_STATUS_IGNORE);
}

/* Whether messages still in flight will end one of these waits. */
static bool some_wait_will_end(const Wait *waits) {
  bool all_gathered = true;
  for (int rank = 0; rank < world.size; rank++) {
    int partner = waits[rank].partner;
    if (partner >= 0 && waits[partner].partner == rank)
      return true;
    if (waits[rank].gatherings != waits[0].gatherings)
      return true;
    all_gathered &= partner == EVERYONE;
  }
  return all_gathered;
}

/* Joins or polls a round, and returns whether the rounds have shown a standstill. */
static bool watch(void) {
  if (rounds.request == MPI_REQUEST_NULL) {
    join_round();
    return false;
  }
  int complete;
  MPI_Test(&rounds.request, &complete, MPI_STATUS_IGNORE);
  if (!complete)
    return false;
  bool repeated = memcmp(rounds.arriving, rounds.last, round_bytes()) == 0;
  memcpy(rounds.last, rounds.arriving, round_bytes());
  return repeated && !some_wait_will_end(rounds.last);
}

static bool is_deadlock(const Wait *waits) {
  for (int rank = 0; rank < world.size; rank++)
    if (waits[rank].partner == A_STANDSTILL)
      return false;
  return true;
}

static void nap(int64_t waited) {
  int64_t length = waited / WAIT_PER_NAP;
  length = length < LONGEST_NAP_NANOSECONDS ? length : LONGEST_NAP_NANOSECONDS;
  nanosleep(&(struct timespec){.tv_nsec = (long)length}, NULL);
}

static int64_t begin_wait(int partner, const char *activity) {
  current.number++;
  current.partner = partner;
  (void)snprintf(current.activity, sizeof current.activity, "%s", activity);
  return core->monotonic_nanoseconds();
}

bool wait_for(MPI_Request *request, int partner, const char *activity) {
  for (int64_t began = begin_wait(partner, activity);;) {
    int complete;
    MPI_Test(request, &complete, MPI_STATUS_IGNORE);
    if (complete) {
      current.gatherings += partner == EVERYONE;
      return true;
    }
    int64_t waited = core->monotonic_nanoseconds() - began;
    if (waited < PATIENCE_NANOSECONDS)
      continue;
    if (watch() && is_deadlock(rounds.last))
      return false;
    nap(waited);
  }
}

void wait_for_standstill(void) {
  int64_t began = begin_wait(A_STANDSTILL, "");
  while (!watch())
    nap(core->monotonic_nanoseconds() - began);
}

const Wait *standstill(void) { return rounds.last; }
