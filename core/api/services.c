#include "backends/mpi/services.h"

#include "backends/cpu/cpu.h"
#include "base/platform.h"
#include "device/buffer.h"

const tnp_services *tnp_core_services(void) {
  static const tnp_services services = {.version = TNP_VERSION,
                                        .type_info = type_info,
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
                                        .cpu_elementwise_limit = CPU_DIRECT_LIMIT,
                                        .cpu_elementwise = cpu_elementwise};
  return &services;
}
