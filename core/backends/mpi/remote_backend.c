/* Another rank's device as a back end. Work is sent without waiting, so that several servers can be
 * busy at once. Only requests that return something, or that may be refused, wait for a reply. */
#include <string.h>

#include "backends/mpi/remote.h"

/* How far this rank may run ahead of a server, whose queue would otherwise grow without end. */
enum { MAX_UNANSWERED = 256 };

static bool is_open(const Device *device) { return tnp_mpi_is_lent(device->index); }

static bool is_cpu(const Device *device) {
  return ((const RemoteDevice *)device->state)->index == CPU;
}

/* `download` receives the bytes that follow the reply, unless it is NULL. */
static tnp_status exchange(Device *device, Request request, const void *payload, Reply *reply,
                           void *download) {
  const RemoteDevice *remote = device->state;
  Server *server = remote->server;
  if (!is_open(device))
    return FAIL(TNP_DEVICE_FAILED, "%s is gone with its arrays, since the world was closed",
                device->name);
  if (server->unanswered >= MAX_UNANSWERED)
    TRY(ask(server, (Request){.verb = VERB_FLUSH, .device = CPU}, NULL, &(Reply){0}));
  request.device = remote->index;
  TRY(ask(server, request, payload, reply));
  if (download)
    receive_bytes(server->rank, download, request.number);
  return TNP_OK;
}

static tnp_status request_of(Device *device, Request request, const void *payload, Reply *reply) {
  TRY(world_enter());
  return world_leave(exchange(device, request, payload, reply, NULL));
}

/* For requests that can be skipped once the server has gone. */
static tnp_status remind(Device *device, Request request, Reply *reply) {
  return is_open(device) ? request_of(device, request, NULL, reply) : TNP_OK;
}

static Location on_server(Location at, size_t offset) {
  return (Location){at.buffer ? at.buffer->handle : NULL, at.address + offset};
}

static tnp_status allocate(Device *device, tnp_buffer *buffer) {
  Reply reply;
  TRY(request_of(device, (Request){.verb = VERB_ALLOCATE, .number = buffer->bytes}, NULL, &reply));
  buffer->base = 0;
  buffer->handle = reply.handle;
  return TNP_OK;
}

static void release_handle(Device *device, void *handle) {
  (void)remind(device, (Request){.verb = VERB_RELEASE, .at.buffer = handle}, NULL);
}

static void release(Device *device, tnp_buffer *buffer) { release_handle(device, buffer->handle); }

static void trim(Device *device) { (void)remind(device, (Request){.verb = VERB_TRIM}, NULL); }

static tnp_status upload(Device *device, Location target, const void *source, size_t bytes) {
  for (size_t done = 0; done < bytes; done += PIECE_BYTES) {
    Request request = {.verb = VERB_UPLOAD,
                       .at = on_server(target, done),
                       .payload_bytes = piece_of(bytes - done)};
    TRY(request_of(device, request, (const char *)source + done, NULL));
  }
  return TNP_OK;
}

static tnp_status download(Device *device, void *target, Location source, size_t bytes) {
  for (size_t done = 0; done < bytes; done += PIECE_BYTES) {
    Request request = {
        .verb = VERB_DOWNLOAD, .at = on_server(source, done), .number = piece_of(bytes - done)};
    TRY(world_enter());
    TRY(world_leave(exchange(device, request, NULL, &(Reply){0}, (char *)target + done)));
  }
  return TNP_OK;
}

static uint32_t operands_with_memory(const Kernel *kernel) {
  return core->kernel_reads(kernel) | core->kernel_writes(kernel);
}

static void pack_kernels(Kernel *packed, const Kernel *kernels, int count, bool has_memory) {
  char *next = (char *)(packed + count);
  for (int k = 0; k < count; k++) {
    Kernel *kernel = memcpy(&packed[k], &kernels[k], sizeof *kernel);
    uint32_t located = has_memory ? operands_with_memory(kernel) : 0;
    for (int i = 0; i < kernel->operand_count; i++) {
      Operand *operand = &kernel->operands[i];
      if (operand->slot || !(located >> i & 1))
        operand->at.buffer = NULL;
      operand->at = on_server(operand->at, 0);
    }
    if (kernel->family != FAMILY_SHADER)
      continue;
    const tnp_shader *shader = kernel->operation->shader;
    ShaderParcel *parcel = (ShaderParcel *)next;
    parcel->operation = *kernel->operation;
    parcel->shader = *shader;
    memcpy(parcel->words, shader->words, shader->word_count * sizeof(uint32_t));
    next += shader_parcel_bytes(shader);
  }
}

static tnp_status send_kernels(Device *device, Verb verb, const Kernel *kernels, int count,
                               Reply *reply) {
  Request request = {.verb = verb, .number = count, .payload_bytes = count * sizeof(Kernel)};
  for (int i = 0; i < count; i++)
    if (kernels[i].family == FAMILY_SHADER)
      request.payload_bytes += shader_parcel_bytes(kernels[i].operation->shader);
  Kernel *packed = core->pool_take(request.payload_bytes);
  if (!packed)
    return TNP_OUT_OF_MEMORY;
  pack_kernels(packed, kernels, count, verb != VERB_LACKS);
  tnp_status status = request_of(device, request, packed, reply);
  core->pool_give(packed, request.payload_bytes);
  return status;
}

/* If the request fails, this reports nothing lacking, and the launch that follows gives the
 * error. */
static const char *lacks(Device *device, const Kernel *kernel) {
  Device *cpu = core->device_at(CPU);
  if (is_cpu(device))
    return cpu->backend->lacks(cpu, kernel);
  static _Thread_local Reply reply;
  bool answered = send_kernels(device, VERB_LACKS, kernel, 1, &reply) == TNP_OK;
  return answered && reply.text[0] ? reply.text : NULL;
}

static tnp_status launch(Device *device, const Kernel *kernel) {
  Family family = kernel->family;
  bool may_be_refused = family == FAMILY_GATHER || family == FAMILY_SCATTER ||
                        family == FAMILY_SHADER || kernel->code == OP_CHECK;
  return send_kernels(device, VERB_LAUNCH, kernel, 1, may_be_refused ? &(Reply){0} : NULL);
}

typedef struct RemotePlan {
  void *handle;
  int slot_count;
  bool *used; /* which slots the plan uses; the others may be on other devices */
  Location slots[];
} RemotePlan;

static RemotePlan *new_plan(const Kernel *kernels, int count) {
  int slot_count = 1;
  for (const Kernel *kernel = kernels; kernel < kernels + count; kernel++)
    for (int i = 0; i < kernel->operand_count; i++)
      if (kernel->operands[i].slot >= slot_count)
        slot_count = kernel->operands[i].slot + 1;

  RemotePlan *plan =
      core->heap_allocate(1, sizeof *plan + slot_count * (sizeof(Location) + sizeof(bool)));
  if (!plan)
    return NULL;
  plan->slot_count = slot_count;
  plan->used = (bool *)(plan->slots + slot_count);
  for (const Kernel *kernel = kernels; kernel < kernels + count; kernel++)
    for (int i = 0; i < kernel->operand_count; i++)
      plan->used[kernel->operands[i].slot] |= operands_with_memory(kernel) >> i & 1;
  return plan;
}

static tnp_status prepare(Device *device, const Kernel *kernels, int count, void **prepared) {
  RemotePlan *plan = new_plan(kernels, count);
  if (!plan)
    return TNP_OUT_OF_MEMORY;
  Reply reply;
  tnp_status status = send_kernels(device, VERB_PREPARE, kernels, count, &reply);
  if (status != TNP_OK) {
    core->heap_free(plan);
    return status;
  }
  plan->handle = reply.handle;
  *prepared = plan;
  return TNP_OK;
}

static tnp_status run(Device *device, void *prepared, const Location *slots) {
  RemotePlan *plan = prepared;
  for (int slot = 1; slot < plan->slot_count; slot++)
    if (plan->used[slot])
      plan->slots[slot] = on_server(slots[slot], 0);
  Request request = {.verb = VERB_RUN,
                     .at.buffer = plan->handle,
                     .payload_bytes = plan->slot_count * sizeof(Location)};
  return request_of(device, request, plan->slots, NULL);
}

static void discard(Device *device, void *prepared) {
  RemotePlan *plan = prepared;
  if (plan)
    release_handle(device, plan->handle);
  core->heap_free(plan);
}

static tnp_status flush(Device *device) {
  return is_cpu(device) ? TNP_OK : remind(device, (Request){.verb = VERB_FLUSH}, NULL);
}

static tnp_status synchronize(Device *device) {
  return remind(device, (Request){.verb = VERB_SYNCHRONIZE}, &(Reply){0});
}

const Backend remote_backend = {.allocate = allocate,
                                .release = release,
                                .trim = trim,
                                .upload = upload,
                                .download = download,
                                .lacks = lacks,
                                .launch = launch,
                                .prepare = prepare,
                                .run = run,
                                .discard = discard,
                                .flush = flush,
                                .synchronize = synchronize};
