/* The collective and point-to-point routines. Each meets the other ranks (meeting.h), packs its
 * small arrays together, and hands the bytes to MPI. */
#include <stdio.h>
#include <string.h>

#include "backends/mpi/meeting.h"

/* From this size on, copying an array into a parcel and out again costs more than a message. */
enum { LEAST_UNPACKED_BYTES = 128 << 10, PARCEL_ALIGNMENT = 64 };

/* A run of values of one type, sent as a unit. For a gather, the target has room for every
 * rank's. */
typedef struct Parcel {
  tnp_dtype dtype;
  size_t bytes;
  const char *source;
  char *target;
} Parcel;

typedef struct Collective {
  tnp_routine routine; /* first, so that an operation's routine can be cast to this */
  void (*move)(const Parcel *parcel, int argument);
} Collective;

/* MPI's own maximum drops NaN, its sums of short integers may saturate, and it lacks some types.
 * So, except for sums of floats, MPI calls back into tnp's loops. */
static struct {
  Opcode code;
  tnp_dtype dtype;
} combining;

static void combine(void *incoming, void *total, int *count, MPI_Datatype *type) {
  (void)type;
  size_t itemsize = core->type_info[combining.dtype].size;
  for (int done = 0; done < *count; done += core->cpu_elementwise_limit) {
    char *part = (char *)total + done * itemsize;
    core->cpu_elementwise(
        combining.code, combining.dtype, part, (char *)incoming + done * itemsize, part, 0,
        *count - done < core->cpu_elementwise_limit ? *count - done : core->cpu_elementwise_limit);
  }
}

static void reduce_as(const Parcel *parcel, MPI_Datatype type, MPI_Op op) {
  int itemsize;
  MPI_Type_size(type, &itemsize);
  for (size_t done = 0; done < parcel->bytes; done += PIECE_BYTES)
    MPI_Allreduce(parcel->source + done, parcel->target + done,
                  piece_of(parcel->bytes - done) / itemsize, type, op, world.work);
}

static void reduce_with_own_loops(const Parcel *parcel, Opcode code) {
  MPI_Datatype element;
  MPI_Op op;
  MPI_Type_contiguous(core->type_info[parcel->dtype].size, MPI_BYTE, &element);
  MPI_Type_commit(&element);
  MPI_Op_create(combine, true, &op);
  combining.code = code;
  combining.dtype = parcel->dtype;
  reduce_as(parcel, element, op);
  MPI_Op_free(&op);
  MPI_Type_free(&element);
}

static void all_reduce(const Parcel *parcel, int code) {
  tnp_dtype part = core->type_info[parcel->dtype].part;
  if (code == OP_ADD && (part == TNP_FLOAT32 || part == TNP_FLOAT64))
    reduce_as(parcel, part == TNP_FLOAT32 ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM);
  else
    reduce_with_own_loops(parcel, code);
}

static void all_gather(const Parcel *parcel, int unused) {
  (void)unused;
  for (size_t done = 0; done < parcel->bytes; done += PIECE_BYTES) {
    int bytes = piece_of(parcel->bytes - done);
    MPI_Datatype piece, spaced; /* the pieces of two ranks land a whole parcel apart */
    MPI_Type_contiguous(bytes, MPI_BYTE, &piece);
    MPI_Type_create_resized(piece, 0, (MPI_Aint)parcel->bytes, &spaced);
    MPI_Type_commit(&spaced);
    MPI_Allgather(parcel->source + done, bytes, MPI_BYTE, parcel->target + done, 1, spaced,
                  world.work);
    MPI_Type_free(&spaced);
    MPI_Type_free(&piece);
  }
}

static void broadcast(const Parcel *parcel, int root) {
  if (world.rank == root - 1)
    memcpy(parcel->target, parcel->source, parcel->bytes);
  for (size_t done = 0; done < parcel->bytes; done += PIECE_BYTES)
    MPI_Bcast(parcel->target + done, piece_of(parcel->bytes - done), MPI_BYTE, root - 1,
              world.work);
}

static void send_to(const Parcel *parcel, int rank) {
  send_bytes(rank - 1, parcel->source, parcel->bytes);
}

static void receive_from(const Parcel *parcel, int rank) {
  receive_bytes(rank - 1, parcel->target, parcel->bytes);
}

typedef struct Exchange {
  const Collective *collective;
  int argument;
  const tnp_array *const *operands;
  tnp_array *const *results;
  int count;
  int copies;  /* a result's size over its operand's; 0 if there are no results */
  char *space; /* for a parcel's source, and from `room` on for its target */
  size_t room;
} Exchange;

static size_t bytes_of(const tnp_array *array) { return (size_t)array->size * array->itemsize; }

static bool is_packed(const Exchange *exchange, int index) {
  size_t bytes = bytes_of(exchange->operands[index]);
  return exchange->count > 1 && bytes > 0 && bytes < LEAST_UNPACKED_BYTES;
}

static void move_packed(const Exchange *exchange, tnp_dtype dtype) {
  Parcel parcel = {dtype, 0, exchange->space, exchange->space + exchange->room};
  for (int i = 0; i < exchange->count; i++) {
    const tnp_array *operand = exchange->operands[i];
    if (operand->dtype != dtype || !is_packed(exchange, i))
      continue;
    memcpy(exchange->space + parcel.bytes, (const void *)operand->address, bytes_of(operand));
    parcel.bytes += bytes_of(operand);
  }
  if (parcel.bytes == 0)
    return;
  exchange->collective->move(&parcel, exchange->argument);

  const char *next = parcel.target;
  for (int copy = 0; copy < exchange->copies; copy++) {
    for (int i = 0; i < exchange->count; i++) {
      if (exchange->operands[i]->dtype != dtype || !is_packed(exchange, i))
        continue;
      size_t bytes = bytes_of(exchange->operands[i]);
      memcpy((char *)exchange->results[i]->address + copy * bytes, next, bytes);
      next += bytes;
    }
  }
}

static void move_all(const Exchange *exchange) {
  for (int dtype = 0; exchange->space && dtype < DTYPE_COUNT; dtype++)
    move_packed(exchange, dtype);
  for (int i = 0; i < exchange->count; i++) {
    const tnp_array *operand = exchange->operands[i];
    if (operand->size == 0 || is_packed(exchange, i))
      continue;
    Parcel parcel = {operand->dtype, bytes_of(operand), (const char *)operand->address,
                     exchange->copies ? (char *)exchange->results[i]->address : NULL};
    exchange->collective->move(&parcel, exchange->argument);
  }
}

static size_t room_for_parcels(const Exchange *exchange) {
  size_t bytes = 0;
  for (int i = 0; i < exchange->count; i++)
    bytes += is_packed(exchange, i) ? bytes_of(exchange->operands[i]) : 0;
  return (bytes + PARCEL_ALIGNMENT - 1) / PARCEL_ALIGNMENT * PARCEL_ALIGNMENT;
}

static tnp_status meet_for(const Exchange *exchange, const tnp_operation *operation) {
  char activity[ACTIVITY_BYTES];
  int count = exchange->count;
  if (count > 1)
    (void)snprintf(activity, sizeof activity, "calls %s with %d arrays", operation->label, count);
  else
    (void)snprintf(activity, sizeof activity, "calls %s", operation->label);
  Meeting call = {.activity = activity,
                  .partner = EVERYONE,
                  .topic = digest(exchange->argument, operation->label, strlen(operation->label)),
                  .arrays = exchange->operands,
                  .array_count = count,
                  .structure = (uint64_t)operation->values[TNP_MPI_STRUCTURE]};

  /* The two ends of a message make different calls, and need only agree on which is the sender. */
  bool sends = exchange->collective->move == send_to;
  if (sends || exchange->collective->move == receive_from) {
    call.partner = exchange->argument - 1;
    int sender = sends ? world.rank : call.partner;
    call.topic = digest(0, &sender, sizeof sender);
  }
  if (exchange->room == 0 || exchange->space)
    return meet(&call);

  /* Fail the meeting for the others too, or they would match this call with this rank's next
   * one. */
  (void)meet(&(Meeting){.activity = "is out of memory", .topic = 1, .partner = call.partner});
  return FAIL(TNP_OUT_OF_MEMORY, "out of memory: cannot pack %zu bytes", exchange->room);
}

static tnp_status communicate(const tnp_operation *operation, const tnp_array *const *operands,
                              int operand_count, tnp_array *const *results, int result_count) {
  Exchange exchange = {.collective = (const Collective *)operation->routine,
                       .argument = (int)operation->values[TNP_MPI_ARGUMENT],
                       .operands = operands,
                       .results = results,
                       .count = operand_count};
  exchange.copies = exchange.collective->move == all_gather ? world.size : result_count > 0;
  exchange.room = room_for_parcels(&exchange);
  size_t space_bytes = exchange.room * (1 + exchange.copies);

  TRY(world_enter());
  exchange.space = space_bytes ? core->pool_take(space_bytes) : NULL;
  tnp_status status = meet_for(&exchange, operation);
  if (status == TNP_OK)
    move_all(&exchange);
  if (exchange.space)
    core->pool_give(exchange.space, space_bytes);
  return world_leave(status);
}

const tnp_routine *tnp_mpi_routine(const char *name) {
  static const Collective collectives[] = {
      {{"all_reduce", communicate, true}, all_reduce},
      {{"all_gather", communicate, true}, all_gather},
      {{"broadcast", communicate, true}, broadcast},
      {{"send", communicate, true}, send_to},
      {{"receive", communicate, true}, receive_from},
      {{"barrier", communicate, true}, NULL}, /* the meeting is all there is to it */
  };
  for (size_t i = 0; i < sizeof collectives / sizeof *collectives; i++)
    if (strcmp(collectives[i].routine.name, name) == 0)
      return &collectives[i].routine;
  return NULL;
}
