/* Starting MPI, and ending it in a way that leaves no rank waiting. */
#include "backends/mpi/world.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/mpi/meeting.h"
#include "backends/mpi/remote.h"
#include "backends/mpi/waiting.h"

const tnp_services *core;
World world;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t owner; /* the process that started MPI */

void set_error(const char *format, ...) {
  char message[1024];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  core->set_error("%s", message);
}

/* An MPI that granted less than MPI_THREAD_SERIALIZED serves only the thread that started it. */
static tnp_status check_thread(void) {
  int started, granted, is_main;
  MPI_Initialized(&started);
  if (!started)
    return TNP_OK;
  MPI_Query_thread(&granted);
  MPI_Is_thread_main(&is_main);
  if (granted < MPI_THREAD_SERIALIZED && !is_main)
    return FAIL(TNP_DEVICE_FAILED,
                "this MPI serves only the thread that started it: call from that thread, or start "
                "MPI with MPI_Init_thread and MPI_THREAD_SERIALIZED");
  return TNP_OK;
}

static tnp_status check_running(void) {
  if (owner && owner != getpid())
    return FAIL(TNP_DEVICE_FAILED, "MPI cannot be used after a fork");
  int ended;
  MPI_Finalized(&ended);
  return ended ? FAIL(TNP_DEVICE_FAILED, "MPI has been finalised") : check_thread();
}

tnp_status world_enter(void) {
  TRY(check_running());
  pthread_mutex_lock(&lock);
  return TNP_OK;
}

tnp_status world_leave(tnp_status status) {
  pthread_mutex_unlock(&lock);
  return status;
}

void send_bytes(int to, const void *source, size_t bytes) {
  for (size_t done = 0; done < bytes; done += PIECE_BYTES)
    MPI_Send((const char *)source + done, piece_of(bytes - done), MPI_BYTE, to, TAG_DATA,
             world.work);
}

void receive_bytes(int from, void *target, size_t bytes) {
  for (size_t done = 0; done < bytes; done += PIECE_BYTES)
    MPI_Recv((char *)target + done, piece_of(bytes - done), MPI_BYTE, from, TAG_DATA, world.work,
             MPI_STATUS_IGNORE);
}

/* Exiting is one more meeting of all ranks, so that a rank that expects another call gets an
 * error. */
static void finish(void) {
  if (world_enter() != TNP_OK)
    return;
  do
    dismiss_servers();
  while (meet(&(Meeting){.activity = "has exited", .partner = EVERYONE}) != TNP_OK);
  waiting_end();
  MPI_Finalize();
  world_leave(TNP_OK);
}

#ifdef __GLIBC__
/* Where the exit status can be known, a failure ends the job at once. */
static void finish_or_abort(int status, void *unused) {
  (void)unused;
  if (status != 0 && world.size > 1 && check_running() == TNP_OK) {
    (void)fflush(NULL);
    MPI_Abort(MPI_COMM_WORLD, status);
  }
  finish();
}

static void finish_at_exit(void) { on_exit(finish_or_abort, NULL); }
#else
static void finish_at_exit(void) { atexit(finish); }
#endif

static tnp_status start(void) {
  int started_by_host, granted;
  MPI_Initialized(&started_by_host);
  if (!started_by_host) {
    /* Otherwise Open MPI starts a daemon for a world of one. */
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &granted);
  }
  MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world.size);
  TRY(waiting_begin());
  MPI_Comm_dup(MPI_COMM_WORLD, &world.work);
  MPI_Comm_set_errhandler(world.work, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_dup(world.work, &world.watch);
  owner = getpid();
  if (!started_by_host)
    finish_at_exit();

  static const char activity[] = "runs tnp " TNP_VERSION;
  uint64_t topic = digest(sizeof(Kernel), activity, sizeof activity);
  return meet(&(Meeting){.activity = activity, .topic = topic, .partner = EVERYONE});
}

tnp_status tnp_mpi_start(const tnp_services *services, int *rank, int *size) {
  if (strcmp(services->version, TNP_VERSION) != 0) {
    services->set_error("libtnp_mpi is version %s, but libtnp is version %s", TNP_VERSION,
                        services->version);
    return TNP_INVALID;
  }
  core = services;
  TRY(world_enter());
  tnp_status status = owner ? TNP_OK : start();
  *rank = world.rank + 1;
  *size = world.size;
  return world_leave(status);
}
