/* Lending this rank's devices: each request becomes a call to one of their back ends. */
#include <stdio.h>
#include <string.h>

#include "backends/mpi/meeting.h"
#include "backends/mpi/protocol.h"

/* A buffer or a plan of the client's. Its address is the handle. */
typedef struct LentObject {
  struct LentObject *previous, *next;
  Device *device;
  tnp_buffer *buffer;
  void *plan;
  Kernel *kernels; /* which must outlive the plan */
} LentObject;

typedef struct Session {
  LentObject holdings; /* the head of a circular list */
  char *piece;         /* room for any one message */
  int device_count;
  Reply *failures; /* for each device, the first that has not been reported to the client */
} Session;

typedef struct ServerJob {
  Request request;
  Device *device;
  void *payload;
  Reply reply;
  const void *enclosure; /* sent after a successful reply */
  size_t enclosure_bytes;
} ServerJob;

static LentObject *holding_of(Location at) { return (LentObject *)at.buffer; }

static Location locate_here(Location at) {
  tnp_buffer *buffer = at.buffer ? holding_of(at)->buffer : NULL;
  return (Location){buffer, (buffer ? buffer->base : 0) + at.address};
}

static void release(LentObject *holding) {
  holding->previous->next = holding->next;
  holding->next->previous = holding->previous;
  if (holding->plan)
    holding->device->backend->discard(holding->device, holding->plan);
  core->buffer_release(holding->buffer);
  core->heap_free(holding->kernels);
  core->heap_free(holding);
}

static Kernel *unpack_kernels(Kernel *kernels, size_t count) {
  char *next = (char *)(kernels + count);
  for (Kernel *kernel = kernels; kernel < kernels + count; kernel++) {
    for (int i = 0; i < kernel->operand_count; i++)
      kernel->operands[i].at = locate_here(kernel->operands[i].at);
    if (kernel->family != FAMILY_SHADER)
      continue;
    ShaderParcel *parcel = (ShaderParcel *)next;
    parcel->shader.words = parcel->words;
    parcel->operation.shader = &parcel->shader;
    kernel->operation = &parcel->operation;
    next += shader_parcel_bytes(&parcel->shader);
  }
  return kernels;
}

static tnp_status prepare(ServerJob *job, LentObject *holding) {
  holding->kernels = core->heap_allocate(1, job->request.payload_bytes);
  if (!holding->kernels)
    return TNP_OUT_OF_MEMORY;
  memcpy(holding->kernels, job->payload, job->request.payload_bytes);
  unpack_kernels(holding->kernels, job->request.number);
  return job->device->backend->prepare(job->device, holding->kernels, (int)job->request.number,
                                       &holding->plan);
}

static tnp_status hold(Session *session, ServerJob *job) {
  LentObject *holding = core->heap_allocate(1, sizeof *holding), *head = &session->holdings;
  if (!holding)
    return TNP_OUT_OF_MEMORY;
  *holding = (LentObject){.previous = head, .next = head->next, .device = job->device};
  head->next = head->next->previous = holding;
  job->reply.handle = holding;
  tnp_status status =
      job->request.verb == VERB_PREPARE
          ? prepare(job, holding)
          : core->buffer_new(job->device->index, job->request.number, &holding->buffer);
  if (status != TNP_OK)
    release(holding);
  return status;
}

static tnp_status report_failure(Session *session, const Device *device) {
  Reply *failure = &session->failures[device->index];
  tnp_status status = failure->status;
  failure->status = TNP_OK;
  return status == TNP_OK ? TNP_OK : FAIL(status, "%s", failure->text);
}

static tnp_status download(Session *session, ServerJob *job) {
  TRY(report_failure(session, job->device));
  Location source = locate_here(job->request.at);
  job->enclosure_bytes = job->request.number;
  job->enclosure = job->device->index == CPU ? (const void *)source.address : session->piece;
  if (job->device->index == CPU)
    return TNP_OK;
  return job->device->backend->download(job->device, session->piece, source, job->request.number);
}

static tnp_status launch(ServerJob *job) {
  Kernel *kernel = unpack_kernels(job->payload, 1);
  if (job->device->index == CPU && job->request.wants_reply)
    kernel->label[0] = '\0'; /* its errors are raised by the call itself */
  return job->device->backend->launch(job->device, kernel);
}

static tnp_status run(ServerJob *job) {
  Location *slots = job->payload;
  for (size_t i = 0; i < job->request.payload_bytes / sizeof *slots; i++)
    slots[i] = locate_here(slots[i]);
  return job->device->backend->run(job->device, holding_of(job->request.at)->plan, slots);
}

static void say_what_lacks(ServerJob *job) {
  const char *missing = job->device->backend->lacks(job->device, unpack_kernels(job->payload, 1));
  (void)snprintf(job->reply.text, sizeof job->reply.text, "%s", missing ? missing : "");
}

static void describe(const Session *session, ServerJob *job) {
  core->device_description(job->device->index); /* fills it in */
  job->reply.number = session->device_count;
  job->enclosure = job->device;
  job->enclosure_bytes = sizeof *job->device;
}

static tnp_status perform(Session *session, ServerJob *job) {
  Device *device = job->device;
  const Request *request = &job->request;
  switch (request->verb) {
  case VERB_ALLOCATE:
  case VERB_PREPARE: return hold(session, job);
  case VERB_UPLOAD:
    return device->backend->upload(device, locate_here(request->at), job->payload,
                                   request->payload_bytes);
  case VERB_DOWNLOAD: return download(session, job);
  case VERB_LAUNCH: return launch(job);
  case VERB_RUN: return run(job);
  case VERB_FLUSH: return device->backend->flush(device);
  case VERB_SYNCHRONIZE:
    TRY(device->backend->synchronize(device));
    return report_failure(session, device);
  case VERB_DESCRIBE: describe(session, job); break;
  case VERB_RELEASE: release(holding_of(request->at)); break;
  case VERB_TRIM: core->trim_pools(); break;
  case VERB_LACKS: say_what_lacks(job); break;
  case VERB_STOP: break;
  }
  return TNP_OK;
}

static tnp_status receive_and_perform(Session *session, ServerJob *job) {
  size_t bytes = job->request.payload_bytes;
  job->payload = bytes <= PIECE_BYTES ? session->piece : core->pool_take(bytes);
  if (!job->payload) {
    for (size_t done = 0; done < bytes; done += PIECE_BYTES)
      receive_bytes(CLIENT, session->piece, piece_of(bytes - done));
    return TNP_OUT_OF_MEMORY;
  }
  receive_bytes(CLIENT, job->payload, bytes);
  tnp_status status = perform(session, job);
  if (job->payload != session->piece)
    core->pool_give(job->payload, bytes);
  return status;
}

static void answer(Session *session, const Request *request) {
  ServerJob job = {.request = *request, .device = core->device_at(request->device)};
  Reply *reply = &job.reply, *failure = &session->failures[request->device];
  reply->status = receive_and_perform(session, &job);
  if (reply->status != TNP_OK)
    (void)snprintf(reply->text, sizeof reply->text, "%s", core->last_error());

  if (request->wants_reply) {
    MPI_Send(reply, sizeof *reply, MPI_BYTE, CLIENT, TAG_REPLY, world.work);
    send_bytes(CLIENT, job.enclosure, reply->status == TNP_OK ? job.enclosure_bytes : 0);
  } else if (reply->status != TNP_OK && failure->status == TNP_OK) {
    *failure = *reply;
  }
}

/* A server ignores deadlocks: the ranks that wait for it get the error. */
static void answer_until_stopped(Session *session) {
  Request request;
  do {
    MPI_Request arrival;
    MPI_Irecv(&request, sizeof request, MPI_BYTE, CLIENT, TAG_REQUEST, world.work, &arrival);
    while (!wait_for(&arrival, A_REQUEST, "is serving"))
      help_call_off_meetings();
    answer(session, &request);
  } while (request.verb != VERB_STOP);
}

static tnp_status serve(void) {
  static bool has_served;
  if (has_served)
    return FAIL(TNP_INVALID, "a rank can serve only once");
  Session session = {.device_count = core->discover_devices()};
  session.holdings.previous = session.holdings.next = &session.holdings;
  session.failures = core->heap_allocate((size_t)session.device_count, sizeof(Reply));
  session.piece = session.failures ? core->pool_take(PIECE_BYTES) : NULL;
  if (session.piece) {
    has_served = true;
    answer_until_stopped(&session);
    /* Newest first, so that a plan goes before the buffers that it uses. */
    for (LentObject *holding = session.holdings.next, *next; holding != &session.holdings;
         holding = next) {
      next = holding->next;
      release(holding);
    }
    core->pool_give(session.piece, PIECE_BYTES);
  }
  core->heap_free(session.failures);
  return has_served ? TNP_OK : TNP_OUT_OF_MEMORY;
}

tnp_status tnp_mpi_serve(void) {
  TRY(world_enter());
  return world_leave(serve());
}
