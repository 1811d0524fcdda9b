/* The pool of threads that every kernel shares. */
#ifndef TNP_BASE_THREADS_H
#define TNP_BASE_THREADS_H

#include <stdint.h>

enum { MAX_THREADS = 256 };

/* How many threads, the caller among them, pay for work that one would finish in about this time.
 * Always 1 inside one task of several. */
int threads_for(double nanoseconds);

/* `worker` is below the call's `threads`, and no two tasks of a call have the same one at once. */
typedef void (*Task)(void *context, int64_t index, int worker);

/* Runs the task for each index below `count`, on up to `threads` threads, and returns when all are
 * done. Each thread starts on its own run of neighbouring indices, so that a series of calls finds
 * its data in the same cache, and then takes what others have not begun. The caller may end up
 * doing everything, so tasks must not wait for each other. A task's error message would stay on its
 * own thread: allocate before the call. */
void parallel_for(int64_t count, int threads, Task task, void *context);

/* How many tasks to cut `items` into, so that a thread that is held up leaves work to the others.
 */
static inline int64_t tasks_for(int64_t items, int threads) {
  const int64_t tasks = threads == 1 ? 1 : 8 * (int64_t)threads;
  return tasks < items ? tasks : items;
}

typedef struct Range {
  int64_t first, end;
} Range;

/* The items of one of `tasks` nearly equal tasks. */
static inline Range share_of(int64_t items, int64_t tasks, int64_t task) {
  if (tasks == 1)
    return (Range){0, items};
  return (Range){items * task / tasks, items * (task + 1) / tasks};
}

#endif
