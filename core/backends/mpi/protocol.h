/* What rank 1 asks of a rank that lends it devices: mostly one request for each entry of Backend.
 * Structs are sent as raw bytes, and a server does not validate them. */
#ifndef TNP_MPI_PROTOCOL_H
#define TNP_MPI_PROTOCOL_H

#include "backends/mpi/world.h"

enum { CLIENT = 0 };

typedef enum Verb {
  VERB_DESCRIBE, /* the reply's number counts the devices, and a Device follows it */
  VERB_ALLOCATE, /* `number` bytes */
  VERB_RELEASE,  /* a buffer or a plan */
  VERB_TRIM,
  VERB_UPLOAD,   /* the payload, of one piece at most */
  VERB_DOWNLOAD, /* `number` bytes, of one piece at most, which follow the reply */
  VERB_LACKS,
  VERB_LAUNCH,
  VERB_PREPARE,
  VERB_RUN, /* the payload is the slots */
  VERB_FLUSH,
  VERB_SYNCHRONIZE,
  VERB_STOP
} Verb;

/* A Location in a request has the server's handle in place of its buffer.
 *
 * The payload of lacks, launch and prepare is `number` kernels, and then a ShaderParcel for each
 * one that is a shader. */
typedef struct Request {
  Verb verb;
  int device; /* the server's index */
  /* If false, a failure is held until the device's next download or synchronize. */
  bool wants_reply;
  Location at; /* of a plan, only the handle */
  size_t number;
  size_t payload_bytes;
} Request;

typedef struct ShaderParcel {
  tnp_operation operation;
  tnp_shader shader;
  uint32_t words[];
} ShaderParcel;

static inline size_t shader_parcel_bytes(const tnp_shader *shader) {
  size_t even_words = shader->word_count + shader->word_count % 2; /* keeps the next one aligned */
  return sizeof(ShaderParcel) + even_words * sizeof(uint32_t);
}

typedef struct Reply {
  tnp_status status;
  int number;
  void *handle;   /* of what allocate or prepare made */
  char text[512]; /* why it failed, or what the device lacks */
} Reply;

#endif
