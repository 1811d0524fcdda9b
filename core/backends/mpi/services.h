/* What libtnp_mpi needs of the core. It gets a table, since libtnp exports none of this. */
#ifndef TNP_MPI_SERVICES_H
#define TNP_MPI_SERVICES_H

#include "base/error.h"
#include "base/memory.h"
#include "binding/distributed.h"
#include "device/device.h"

struct tnp_services {
  /* These two must stay first, so that a libtnp_mpi of another version can report the mismatch. */
  const char *version;
  void (*set_error)(const char *format, ...);

  const tnp_type_info *type_info;
  const char *(*last_error)(void);
  ShapeText (*shape_text)(int ndim, const int64_t *shape);
  int64_t (*monotonic_nanoseconds)(void);

  void *(*heap_allocate)(size_t count, size_t size);
  void (*heap_free)(void *block);
  void *(*pool_take)(size_t bytes);
  void (*pool_give)(void *block, size_t bytes);
  void (*trim_pools)(void);
  tnp_status (*buffer_new)(int device, size_t bytes, tnp_buffer **buffer);
  size_t (*buffer_release)(tnp_buffer *buffer);

  int (*discover_devices)(void);
  const char *(*device_description)(int device);
  Device *(*device_at)(int index);
  tnp_status (*device_register)(Device *device);

  uint32_t (*kernel_reads)(const Kernel *kernel);
  uint32_t (*kernel_writes)(const Kernel *kernel);
  int64_t cpu_elementwise_limit; /* the largest `count` for cpu_elementwise */
  void (*cpu_elementwise)(Opcode code, tnp_dtype dtype, void *result, const void *x, const void *y,
                          unsigned scalars, int64_t count);
};

#endif
