/* Running on several processes. Except for tnp_core_services, these functions are in a separate
 * library, libtnp_mpi, so that libtnp never needs MPI. Ranks count from 1 here. */
#ifndef TNP_BINDING_DISTRIBUTED_H
#define TNP_BINDING_DISTRIBUTED_H

#include "binding/operation.h"

/* The table of core/backends/mpi/services.h: all that libtnp_mpi knows of libtnp. */
typedef struct tnp_services tnp_services;
TNP_API const tnp_services *tnp_core_services(void);

/* Starts MPI the first time, and arranges to end it at exit. */
TNP_API tnp_status tnp_mpi_start(const tnp_services *services, int *rank, int *size);

/* Indices into an operation's `values`, as the MPI routines read them. The operation's `label` is
 * the function that the user called. All ranks must agree on both values and on the label. */
typedef enum tnp_mpi_value {
  TNP_MPI_ARGUMENT, /* the opcode that combines two values, or the root, or the other rank */
  TNP_MPI_STRUCTURE /* a tnp_mpi_digest of the tree that the operands come from */
} tnp_mpi_value;

/* all_reduce, all_gather, broadcast, send, receive or barrier; else NULL. */
TNP_API const tnp_routine *tnp_mpi_routine(const char *name);

/* A whole number that is the same on every rank for the same text. */
TNP_API double tnp_mpi_digest(const char *text, size_t length);

/* Lends this rank's devices to rank 1, until rank 1 calls tnp_mpi_close. */
TNP_API tnp_status tnp_mpi_serve(void);

/* For rank 1: waits until it is known which ranks serve, and registers their devices. */
TNP_API tnp_status tnp_mpi_find_servers(void);
TNP_API int tnp_mpi_is_lent(int device);
TNP_API tnp_status tnp_mpi_close(void);

#endif
