/* The one place that names the back ends: it registers the CPU at once, and GPUs when asked. */
#include "backends/cpu/cpu.h"
#include "backends/vulkan/vulkan.h"
#include "base/platform.h"
#include "binding/runtime.h"

static Device cpu = {.backend = &cpu_backend, .name = "CPU:0", .type = "CPU"};

__attribute__((constructor)) static void start_library(void) {
  pin_library();
  cpu.interprets = !cpu_generates_code();
  (void)device_register(&cpu);
}

int tnp_discover_devices(void) {
#ifdef TNP_WITH_VULKAN
  static Once discovered = ONCE_INITIAL;
  run_once(&discovered, vulkan_discover);
#endif
  return device_count();
}

static void describe_cpu(void) { cpu_describe(cpu.description, sizeof cpu.description); }

const char *tnp_device_description(int device) {
  static Once described = ONCE_INITIAL;
  run_once(&described, describe_cpu);
  return device_at(device) ? device_at(device)->description : "";
}
