/* The client: finding the ranks that serve, sending them requests, and dismissing them. */
#include <stdio.h>

#include "backends/mpi/remote.h"
#include "backends/mpi/waiting.h"

static Server *servers; /* by rank; made at the first search */

tnp_status ask(Server *server, Request request, const void *payload, Reply *reply) {
  request.wants_reply = reply != NULL;
  MPI_Send(&request, sizeof request, MPI_BYTE, server->rank, TAG_REQUEST, world.work);
  send_bytes(server->rank, payload, request.payload_bytes);
  server->unanswered = reply ? 0 : server->unanswered + 1;
  if (!reply)
    return TNP_OK;
  MPI_Recv(reply, sizeof *reply, MPI_BYTE, server->rank, TAG_REPLY, world.work, MPI_STATUS_IGNORE);
  if (reply->status == TNP_OK)
    return TNP_OK;
  return FAIL(reply->status, "%s (on rank %d)", reply->text, server->rank + 1);
}

static tnp_status register_device(Server *server, const Device *described) {
  RemoteDevice *remote = core->heap_allocate(1, sizeof *remote);
  if (!remote)
    return TNP_OUT_OF_MEMORY;
  *remote = (RemoteDevice){*described, server, described->index};
  Device *device = &remote->device;
  device->backend = &remote_backend;
  device->state = remote;
  (void)snprintf(device->name, sizeof device->name, "/task:%d/device:%.32s", server->rank + 1,
                 described->name);
  tnp_status status = core->device_register(device);
  if (status != TNP_OK)
    core->heap_free(remote);
  return status;
}

static tnp_status open_service(Server *server) {
  server->service = SERVICE_OPEN;
  Reply reply = {.number = 1};
  for (int index = 0; index < reply.number; index++) {
    Device described;
    TRY(ask(server, (Request){.verb = VERB_DESCRIBE, .device = index}, NULL, &reply));
    receive_bytes(server->rank, &described, sizeof described);
    TRY(register_device(server, &described));
  }
  return TNP_OK;
}

static bool any_unknown(void) {
  for (int rank = 1; rank < world.size; rank++)
    if (!servers || servers[rank].service == SERVICE_UNKNOWN)
      return true;
  return false;
}

static bool is_serving(int rank) { return standstill()[rank].partner == A_REQUEST; }

/* At a standstill, a rank that is not serving cannot start to until this rank acts. So the answer
 * does not depend on timing. */
static tnp_status find_servers(void) {
  if (!any_unknown())
    return TNP_OK;
  if (!servers && !(servers = core->heap_allocate((size_t)world.size, sizeof *servers)))
    return TNP_OUT_OF_MEMORY;
  wait_for_standstill();
  for (int rank = 1; rank < world.size; rank++) {
    servers[rank].rank = rank;
    if (is_serving(rank) && servers[rank].service == SERVICE_UNKNOWN)
      TRY(open_service(&servers[rank]));
  }
  return TNP_OK;
}

void dismiss_servers(void) {
  if (world.rank != CLIENT || world.size == 1)
    return;
  wait_for_standstill();
  for (int rank = 1; rank < world.size; rank++) {
    if (!is_serving(rank))
      continue;
    (void)ask(&(Server){.rank = rank}, (Request){.verb = VERB_STOP}, NULL, &(Reply){0});
    if (servers)
      servers[rank].service = SERVICE_CLOSED;
  }
}

tnp_status tnp_mpi_find_servers(void) {
  core->discover_devices(); /* so that no other thread is registering any */
  TRY(world_enter());
  return world_leave(find_servers());
}

int tnp_mpi_is_lent(int index) {
  const Device *device = core->device_at(index);
  return device->backend == &remote_backend &&
         ((const RemoteDevice *)device->state)->server->service == SERVICE_OPEN;
}

tnp_status tnp_mpi_close(void) {
  TRY(world_enter());
  dismiss_servers();
  return world_leave(TNP_OK);
}
