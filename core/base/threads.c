/* The pool runs one job at a time; a caller that finds it taken does its own work alone. Workers
 * join a job only while it is open, so nobody waits for one that is asleep or has no processor. */
#include "base/threads.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/platform.h"
#include "binding/runtime.h"

enum {
  CACHE_LINE = 128,
  NANOSECONDS_PER_THREAD = 2500, /* less work than this does not repay a hand-over */
  SPIN_NANOSECONDS = 150000,     /* bridges the gaps between the operations of a script */
  SPINS_PER_YIELD = 128
};

/* The gate's low bits count the workers inside, and its high bits number the job. */
#define GATE_INSIDE UINT64_C(0xFFF)
#define GATE_OPEN UINT64_C(0x1000)
#define GATE_JOB UINT64_C(0x2000)

typedef struct Share {
  _Alignas(CACHE_LINE) atomic_int_fast64_t next;
  int64_t end;
} Share;

typedef struct Worker {
  _Alignas(CACHE_LINE) atomic_bool asleep;
  Mutex mutex;
  Condition woken;
} Worker;

static struct {
  _Alignas(CACHE_LINE) _Atomic uint64_t gate;
  atomic_int threads;
  Task task;
  void *context;
} job;

static Share shares[MAX_THREADS];
static Worker workers[MAX_THREADS]; /* number 0 stands for the caller */
static atomic_bool taken;
static int started; /* the highest worker that is running; guarded by `taken` */
static atomic_int thread_limit;
static _Thread_local bool inside_task;

static int default_limit(void) {
  const char *setting = getenv("TNP_NUM_THREADS");
  long count = setting ? strtol(setting, NULL, 10) : 0;
  if (count < 1)
    count = processor_count();
  return count < MAX_THREADS ? (int)count : MAX_THREADS;
}

tnp_status tnp_set_num_threads(int count) {
  if (count < 1 || count > MAX_THREADS)
    return FAIL(TNP_INVALID, "the number of threads must be from 1 to %d, not %d", MAX_THREADS,
                count);
  atomic_store(&thread_limit, count);
  return TNP_OK;
}

int threads_for(double nanoseconds) {
  if (nanoseconds < 2 * NANOSECONDS_PER_THREAD || inside_task)
    return 1;
  int limit = atomic_load_explicit(&thread_limit, memory_order_relaxed);
  if (limit == 0) {
    int unset = 0;
    atomic_compare_exchange_strong(&thread_limit, &unset, default_limit());
    limit = atomic_load(&thread_limit);
  }
  double useful = nanoseconds / NANOSECONDS_PER_THREAD;
  return useful < limit ? (int)useful : limit;
}

/* Yielding now and then keeps a spinning thread from holding up one that has work to do. */
static void relax(unsigned spins) {
  if (spins % SPINS_PER_YIELD == 0)
    thread_yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}

static void take_tasks(int worker) {
  int threads = atomic_load_explicit(&job.threads, memory_order_relaxed);
  for (int i = 0; i < threads; i++) {
    Share *share = &shares[(worker + i) % threads];
    while (atomic_load_explicit(&share->next, memory_order_relaxed) < share->end) {
      int64_t index = atomic_fetch_add_explicit(&share->next, 1, memory_order_relaxed);
      if (index < share->end)
        job.task(job.context, index, worker);
    }
  }
}

static bool invites(uint64_t gate, int worker, uint64_t last_job) {
  return (gate & GATE_OPEN) && gate / GATE_JOB != last_job && worker < atomic_load(&job.threads);
}

/* Returns whether the worker got inside a new job before its patience ran out. */
static bool spin_for_job(int worker, uint64_t *last_job) {
  int64_t deadline = monotonic_nanoseconds() + SPIN_NANOSECONDS;
  for (unsigned spins = 1; spins % SPINS_PER_YIELD || monotonic_nanoseconds() < deadline; spins++) {
    uint64_t gate = atomic_load(&job.gate);
    if (!invites(gate, worker, *last_job)) {
      relax(spins);
    } else if (atomic_compare_exchange_weak(&job.gate, &gate, gate + 1)) {
      *last_job = gate / GATE_JOB;
      return true;
    }
  }
  return false;
}

static void sleep_until_called(int worker, uint64_t last_job) {
  Worker *self = &workers[worker];
  mutex_lock(&self->mutex);
  atomic_store(&self->asleep, true);
  if (invites(atomic_load(&job.gate), worker, last_job))
    atomic_store(&self->asleep, false);
  while (atomic_load(&self->asleep))
    condition_wait(&self->woken, &self->mutex);
  mutex_unlock(&self->mutex);
}

static void wake(Worker *worker) {
  if (!atomic_load(&worker->asleep))
    return;
  mutex_lock(&worker->mutex);
  atomic_store(&worker->asleep, false);
  mutex_unlock(&worker->mutex);
  condition_wake_all(&worker->woken);
}

static void serve(void *argument) {
  int worker = (int)((Worker *)argument - workers);
  uint64_t last_job = 0;
  inside_task = true;
  for (;;) {
    while (spin_for_job(worker, &last_job)) {
      take_tasks(worker);
      atomic_fetch_sub(&job.gate, 1);
    }
    sleep_until_called(worker, last_job);
  }
}

/* A forked child has none of its parent's threads. */
static void forget_workers(void) {
  started = 0;
  atomic_store(&job.gate, 0);
  atomic_store(&taken, false);
}

static void watch_for_forks(void) { on_fork(NULL, NULL, forget_workers); }

/* Returns how many threads there are to be had, which is fewer if the system refuses one. */
static int start_workers(int threads) {
  static Once once = ONCE_INITIAL;
  while (started + 1 < threads) {
    run_once(&once, watch_for_forks);
    Worker *worker = &workers[started + 1];
    *worker = (Worker){.mutex = MUTEX_INITIAL, .woken = CONDITION_INITIAL};
    Thread thread;
    if (!thread_start(&thread, serve, worker))
      return started + 1;
    started++;
  }
  return threads;
}

static void run_job(int64_t count, int threads, Task task, void *context) {
  for (int i = 0; i < threads; i++) {
    atomic_store_explicit(&shares[i].next, count * i / threads, memory_order_relaxed);
    shares[i].end = count * (i + 1) / threads;
  }
  job.task = task;
  job.context = context;
  atomic_store_explicit(&job.threads, threads, memory_order_relaxed);
  atomic_fetch_add(&job.gate, GATE_JOB + GATE_OPEN);
  for (int i = 1; i < threads; i++)
    wake(&workers[i]);

  take_tasks(0);
  uint64_t gate = atomic_fetch_sub(&job.gate, GATE_OPEN);
  for (unsigned spins = 1; gate & GATE_INSIDE; spins++) {
    relax(spins);
    gate = atomic_load(&job.gate);
  }
}

void parallel_for(int64_t count, int threads, Task task, void *context) {
  if (threads > count)
    threads = (int)count;
  bool nested = inside_task;
  /* A lone task may still share out work of its own. */
  inside_task = nested || count > 1;
  if (threads > 1 && !nested && !atomic_exchange(&taken, true)) {
    run_job(count, start_workers(threads), task, context);
    atomic_store(&taken, false);
  } else {
    for (int64_t index = 0; index < count; index++)
      task(context, index, 0);
  }
  inside_task = nested;
}
