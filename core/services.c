#include "services.h"

#include "platform.h"

const tnp_services *tnp_core_services(void) {
  static const tnp_services services = {.version = TNP_VERSION,
                                        .dtype_names = dtype_names,
                                        .dtype_sizes = dtype_sizes,
                                        .set_error = set_error,
                                        .last_error = tnp_last_error,
                                        .shape_text = shape_text,
                                        .monotonic_nanoseconds = monotonic_nanoseconds,
                                        .heap_allocate = heap_allocate,
                                        .heap_free = heap_free,
                                        .pool_take = pool_take,
                                        .pool_give = pool_give,
                                        .trim_pools = tnp_trim_pools,
                                        .buffer_new = buffer_new,
                                        .buffer_release = buffer_release,
                                        .discover_devices = tnp_discover_devices,
                                        .device_description = tnp_device_description,
                                        .device_at = device_at,
                                        .device_register = device_register,
                                        .kernel_reads = kernel_reads,
                                        .kernel_writes = kernel_writes,
                                        .cpu_elementwise = cpu_elementwise};
  return &services;
}
