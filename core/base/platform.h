/* Everything that differs between operating systems. */
#ifndef TNP_BASE_PLATFORM_H
#define TNP_BASE_PLATFORM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
typedef void *Mutex;
typedef void *Condition;
typedef void *Thread;
typedef void *Once;
#define MUTEX_INITIAL NULL
#define CONDITION_INITIAL NULL
#define ONCE_INITIAL NULL
#else
#include <pthread.h>
typedef pthread_mutex_t Mutex;
typedef pthread_cond_t Condition;
typedef pthread_t Thread;
typedef pthread_once_t Once;
#define MUTEX_INITIAL PTHREAD_MUTEX_INITIALIZER
#define CONDITION_INITIAL PTHREAD_COND_INITIALIZER
#define ONCE_INITIAL PTHREAD_ONCE_INIT
#endif

void mutex_lock(Mutex *mutex);
bool mutex_try_lock(Mutex *mutex);
void mutex_unlock(Mutex *mutex);
void condition_wait(Condition *condition, Mutex *mutex);
void condition_wake_all(Condition *condition);
void run_once(Once *once, void (*function)(void));

/* The thread starts with signals blocked, so that the host's handlers stay on the host's threads.
 */
bool thread_start(Thread *thread, void (*function)(void *), void *argument);
void thread_join(Thread thread);
void thread_yield(void);

/* As pthread_atfork; any may be NULL. Does nothing where there is no fork. */
void on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));

/* The processors that this process may use. */
int processor_count(void);
int64_t monotonic_nanoseconds(void);

/* Keeps this library loaded for good, since its threads outlive the Lua state that loaded it. */
void pin_library(void);

/* Memory aligned to a cache line, from the C library. NULL if there is none. */
enum { CACHE_LINE_BYTES = 64 };
void *aligned_allocate(size_t bytes);
void aligned_free(void *block);

/* Whole pages straight from the system, huge ones where it has them. NULL if there are none. */
void *pages_map(size_t bytes);
void pages_unmap(void *pages, size_t bytes);

/* Whether a range of huge pages can be unmapped in parts of this size. */
bool pages_can_split(size_t bytes);

/* Makes such pages executable and read-only. False if the system forbids it. */
bool pages_make_executable(void *pages, size_t bytes);

#endif
