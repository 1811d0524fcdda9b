/* Waiting for other ranks, and detecting a standstill: every rank is waiting, and none can
 * proceed. */
#ifndef TNP_MPI_WAITING_H
#define TNP_MPI_WAITING_H

#include "backends/mpi/world.h"

/* What a rank may wait for, besides one other rank. */
enum { EVERYONE = -1, A_REQUEST = -2, A_STANDSTILL = -3 };

enum { ACTIVITY_BYTES = 92 };

typedef struct Wait {
  int64_t number;     /* of this wait, among those of its rank */
  int64_t gatherings; /* how many of its waits for EVERYONE have completed */
  int32_t partner;
  char activity[ACTIVITY_BYTES]; /* for error messages: follows "rank 2 " */
} Wait;

tnp_status waiting_begin(void);
void waiting_end(void); /* collective */

/* Returns true once the request is complete, or false, on every rank, at a deadlock. */
bool wait_for(MPI_Request *request, int partner, const char *activity);

/* Returns when no other rank can go on without this one. That is not a deadlock. */
void wait_for_standstill(void);

/* What each rank was waiting for at the standstill. Valid until the next wait. */
const Wait *standstill(void);

#endif
