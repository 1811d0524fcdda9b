/* A meeting: before any data moves, the ranks of a call check that they are all making the same
 * call. */
#ifndef TNP_MPI_MEETING_H
#define TNP_MPI_MEETING_H

#include "backends/mpi/waiting.h"

typedef struct Meeting {
  const char *activity; /* for error messages: follows "rank 2 " */
  int partner;          /* a rank, or EVERYONE */
  /* The ranks must agree on the fields below. For the arrays, that means shapes and types. */
  uint64_t topic;
  const tnp_array *const *arrays;
  int array_count;
  uint64_t structure;
} Meeting;

/* Succeeds on all ranks of the call or on none. After a failure they can make other calls. */
tnp_status meet(const Meeting *call);

/* At a deadlock, a rank that is in no meeting calls this to help cancel the other ranks'
 * meetings. */
void help_call_off_meetings(void);

uint64_t digest(uint64_t seed, const void *data, size_t bytes);

#endif
