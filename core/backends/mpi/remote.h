/* Rank 1's side of remote devices. */
#ifndef TNP_MPI_REMOTE_H
#define TNP_MPI_REMOTE_H

#include "backends/mpi/protocol.h"

typedef enum Service { SERVICE_UNKNOWN, SERVICE_OPEN, SERVICE_CLOSED } Service;

typedef struct Server {
  int rank;
  Service service;
  int unanswered; /* requests since the last reply */
} Server;

typedef struct RemoteDevice {
  Device device;
  Server *server;
  int index; /* on the server */
} RemoteDevice;

extern const Backend remote_backend;

/* Makes a request, and waits for its reply unless `reply` is NULL. Call it after world_enter. */
tnp_status ask(Server *server, Request request, const void *payload, Reply *reply);

/* Makes every tnp_mpi_serve return. Call it after world_enter. It does nothing except on rank 1. */
void dismiss_servers(void);

#endif
