/* This process's MPI state. Within the library, ranks count from 0, as in MPI. MPI's own failures,
 * such as a lost connection, abort the job with MPI's message, so no MPI call is checked. */
#ifndef TNP_MPI_WORLD_H
#define TNP_MPI_WORLD_H

#include <mpi.h>

#include "backends/mpi/services.h"

extern const tnp_services *core;

typedef struct World {
  int rank, size;
  MPI_Comm work;  /* not MPI_COMM_WORLD, which the host may be using */
  MPI_Comm watch; /* for the rounds of waiting.c, which run beside other collectives */
} World;
extern World world;

typedef enum Tag { TAG_MEETING, TAG_DISPUTE, TAG_DATA, TAG_REQUEST, TAG_REPLY } Tag;

/* One thread uses MPI at a time. Entering fails once MPI has ended, or after a fork. */
tnp_status world_enter(void);
tnp_status world_leave(tnp_status status);

/* MPI counts in ints, so long runs of bytes go in pieces. */
enum { PIECE_BYTES = 16 << 20 };
static inline int piece_of(size_t bytes) { return bytes < PIECE_BYTES ? (int)bytes : PIECE_BYTES; }

void send_bytes(int to, const void *source, size_t bytes);
void receive_bytes(int from, void *target, size_t bytes);

#endif
