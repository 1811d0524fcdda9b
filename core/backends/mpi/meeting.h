/* Before any data moves, the ranks of a call meet and check that they are making the same one. */
#ifndef TNP_MPI_MEETING_H
#define TNP_MPI_MEETING_H

#include "backends/mpi/waiting.h"

typedef struct Meeting {
  const char *activity; /* completes "rank 2 ..." */
  int partner;          /* a rank, or EVERYONE */
  /* The ranks must agree on the rest; of the arrays, on their shapes and types. */
  uint64_t topic;
  const tnp_array *const *arrays;
  int array_count;
  uint64_t structure;
} Meeting;

/* Succeeds on all ranks of the call or on none. After a failure they can make other calls. */
tnp_status meet(const Meeting *call);

/* At a deadlock, the part of a rank that was in no meeting in calling off those of the others. */
void help_call_off_meetings(void);

uint64_t digest(uint64_t seed, const void *data, size_t bytes);

#endif
