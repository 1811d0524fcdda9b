/* Devices, counters and settings, all shared by the whole process. */
#ifndef TNP_BINDING_RUNTIME_H
#define TNP_BINDING_RUNTIME_H

#include "tnp.h"

typedef enum tnp_counter {
  TNP_LIVE_BYTES,
  TNP_PEAK_BYTES,
  TNP_ALLOCATIONS,
  TNP_GPU_DISPATCHES,
  TNP_GPU_SUBMISSIONS,
  TNP_TRANSFERS,
  TNP_CPU_FALLBACKS,
  TNP_POOLED_BYTES,
  TNP_HOST_BLOCKS, /* every block of host memory in use, bookkeeping included: shows leaks */
  TNP_MACHINE_CODE_BYTES,
  TNP_COUNTER_COUNT
} tnp_counter;

TNP_API double tnp_read_counter(int counter);

/* Looks for GPUs the first time, and returns how many devices there are, the CPU included. */
TNP_API int tnp_discover_devices(void);
TNP_API const char *tnp_device_name(int device);
TNP_API const char *tnp_device_type(int device);
TNP_API const char *tnp_device_description(int device);

/* Whether the device itself can do arithmetic in a type. */
TNP_API int tnp_device_computes_in(int device, int dtype);

/* Waits for every device, and reports what went wrong in the work that was queued. */
TNP_API tnp_status tnp_synchronize(void);

TNP_API void tnp_set_soft_placement(int allowed);

/* Why work on this thread last fell back to the CPU, or NULL if none has since the last call. */
TNP_API const char *tnp_take_fallback(void);

TNP_API tnp_status tnp_set_num_threads(int count);

/* Gives idle pooled memory back to the system. */
TNP_API void tnp_trim_pools(void);

/* For tests: lets the next `spared` host allocations succeed, then fails `count` of them. Returns
 * how many allocations failed because of the previous call. */
TNP_API int tnp_fail_allocations(int spared, int count);

#endif
