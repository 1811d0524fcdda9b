/* Windows first, then POSIX, with what Linux and macOS add to it. */
#define _GNU_SOURCE
#include "base/platform.h"

#include <stdlib.h>

enum { THREAD_STACK_BYTES = 4 << 20 };

typedef struct ThreadStart {
  void (*function)(void *);
  void *argument;
} ThreadStart;

static bool spawn(Thread *thread, ThreadStart *start);

static void run_thread(ThreadStart *owned) {
  ThreadStart start = *owned;
  free(owned);
  start.function(start.argument);
}

bool thread_start(Thread *thread, void (*function)(void *), void *argument) {
  ThreadStart *start = malloc(sizeof *start);
  if (!start)
    return false;
  *start = (ThreadStart){function, argument};
  if (spawn(thread, start))
    return true;
  free(start);
  return false;
}

#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#include <malloc.h>
#include <process.h>
#include <windows.h>

/* Each of these Windows objects is one pointer, and ready when zeroed. */
void mutex_lock(Mutex *mutex) { AcquireSRWLockExclusive((SRWLOCK *)mutex); }
bool mutex_try_lock(Mutex *mutex) { return TryAcquireSRWLockExclusive((SRWLOCK *)mutex); }
void mutex_unlock(Mutex *mutex) { ReleaseSRWLockExclusive((SRWLOCK *)mutex); }

void condition_wait(Condition *condition, Mutex *mutex) {
  SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex, INFINITE, 0);
}

void condition_wake_all(Condition *condition) {
  WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

void run_once(Once *once, void (*function)(void)) {
  BOOL pending = FALSE;
  if (InitOnceBeginInitialize((INIT_ONCE *)once, 0, &pending, NULL) && pending) {
    function();
    InitOnceComplete((INIT_ONCE *)once, 0, NULL);
  }
}

static unsigned __stdcall thread_main(void *start) {
  run_thread(start);
  return 0;
}

static bool spawn(Thread *thread, ThreadStart *start) {
  *thread = (Thread)_beginthreadex(NULL, THREAD_STACK_BYTES, thread_main, start,
                                   STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
  return *thread != NULL;
}

void thread_join(Thread thread) {
  WaitForSingleObject(thread, INFINITE);
  CloseHandle(thread);
}

void thread_yield(void) { SwitchToThread(); }

void on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
  (void)before;
  (void)in_parent;
  (void)in_child;
}

int processor_count(void) {
  DWORD_PTR allowed, all;
  if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) && allowed)
    return __builtin_popcountll(allowed);
  return 1;
}

int64_t monotonic_nanoseconds(void) {
  LARGE_INTEGER ticks, frequency;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&frequency);
  return ticks.QuadPart / frequency.QuadPart * 1000000000 +
         ticks.QuadPart % frequency.QuadPart * 1000000000 / frequency.QuadPart;
}

void *aligned_allocate(size_t bytes) { return _aligned_malloc(bytes, CACHE_LINE_BYTES); }
void aligned_free(void *block) { _aligned_free(block); }

void *pages_map(size_t bytes) {
  return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void pages_unmap(void *pages, size_t bytes) {
  (void)bytes;
  VirtualFree(pages, 0, MEM_RELEASE);
}

bool pages_can_split(size_t bytes) {
  (void)bytes;
  return false;
}

bool pages_make_executable(void *pages, size_t bytes) {
  DWORD before;
  return VirtualProtect(pages, bytes, PAGE_EXECUTE_READ, &before) &&
         FlushInstructionCache(GetCurrentProcess(), pages, bytes);
}

void pin_library(void) {
  static const char inside = 0;
  HMODULE module;
  GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     &inside, &module);
}

#else

#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

void mutex_lock(Mutex *mutex) { pthread_mutex_lock(mutex); }
bool mutex_try_lock(Mutex *mutex) { return pthread_mutex_trylock(mutex) == 0; }
void mutex_unlock(Mutex *mutex) { pthread_mutex_unlock(mutex); }
void condition_wait(Condition *condition, Mutex *mutex) { pthread_cond_wait(condition, mutex); }
void condition_wake_all(Condition *condition) { pthread_cond_broadcast(condition); }
void run_once(Once *once, void (*function)(void)) { pthread_once(once, function); }

static void *thread_main(void *start) {
  run_thread(start);
  return NULL;
}

static bool spawn(Thread *thread, ThreadStart *start) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0)
    return false;
  /* The default is as little as 128 KB with musl and 512 KB on macOS. */
  pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);

  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  bool started = pthread_create(thread, &attributes, thread_main, start) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  pthread_attr_destroy(&attributes);
  return started;
}

void thread_join(Thread thread) { pthread_join(thread, NULL); }
void thread_yield(void) { sched_yield(); }

void on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
  pthread_atfork(before, in_parent, in_child);
}

#ifdef __linux__
/* A container often sees all of its host's processors, while getting the time of only a few. */
static long within_cgroup_quota(long count) {
  FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
  if (!file)
    return count;
  char line[64], *rest;
  if (fgets(line, sizeof line, file)) {
    long quota = strtol(line, &rest, 10), period = strtol(rest, NULL, 10);
    if (quota > 0 && period > 0 && quota / period < count)
      count = (quota + period - 1) / period;
  }
  (void)fclose(file);
  return count;
}
#endif

int processor_count(void) {
  long count = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    count = CPU_COUNT(&allowed);
  count = within_cgroup_quota(count);
#endif
  return count > 1 ? (int)count : 1;
}

int64_t monotonic_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

void *aligned_allocate(size_t bytes) {
  void *block;
  return posix_memalign(&block, CACHE_LINE_BYTES, bytes) == 0 ? block : NULL;
}

void aligned_free(void *block) { free(block); }

static char *map_anonymous(size_t bytes) {
  void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages == MAP_FAILED ? NULL : pages;
}

void *pages_map(size_t bytes) {
#ifdef MADV_HUGEPAGE
  enum { HUGE_PAGE_BYTES = 2 << 20 };
  if (bytes >= HUGE_PAGE_BYTES) {
    /* Only an aligned range gets huge pages: map more, and cut off both ends. */
    bytes = (bytes + (size_t)getpagesize() - 1) & -(size_t)getpagesize();
    char *pages = map_anonymous(bytes + HUGE_PAGE_BYTES);
    if (!pages)
      return NULL;
    size_t lead = -(uintptr_t)pages % HUGE_PAGE_BYTES;
    if (lead > 0)
      munmap(pages, lead);
    munmap(pages + lead + bytes, HUGE_PAGE_BYTES - lead);
    madvise(pages + lead, bytes, MADV_HUGEPAGE);
    return pages + lead;
  }
#endif
  return map_anonymous(bytes);
}

void pages_unmap(void *pages, size_t bytes) { munmap(pages, bytes); }

bool pages_can_split(size_t bytes) {
#ifdef MADV_HUGEPAGE
  return bytes % (size_t)getpagesize() == 0;
#else
  (void)bytes;
  return false;
#endif
}

bool pages_make_executable(void *pages, size_t bytes) {
  return mprotect(pages, bytes, PROT_READ | PROT_EXEC) == 0;
}

void pin_library(void) {
  static const char inside = 0;
  Dl_info library;
  if (dladdr(&inside, &library))
    dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

#endif
