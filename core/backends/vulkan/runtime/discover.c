/* Finding the GPUs. Whatever goes wrong here just leaves a device off the list. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backends/vulkan/runtime/gpu.h"
#include "backends/vulkan/runtime/options.h"
#include "backends/vulkan/vulkan.h"
#include "base/memory.h"

enum { MAX_GPUS = 64, MAX_INSTANCE_EXTENSIONS = 128 };

static Gpu *gpus[MAX_GPUS];
static int gpu_count;

static VkInstance create_instance(void) {
  if (volkInitialize() != VK_SUCCESS || volkGetInstanceVersion() < VK_API_VERSION_1_1)
    return NULL;
  VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                   .pEngineName = "tnp",
                                   .apiVersion = VK_API_VERSION_1_1};
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pApplicationInfo = &application};
#ifdef VK_KHR_portability_enumeration
  /* Without this, the loader hides MoltenVK. */
  const char *portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
  VkExtensionProperties extensions[MAX_INSTANCE_EXTENSIONS];
  uint32_t count = MAX_INSTANCE_EXTENSIONS;
  if (vkEnumerateInstanceExtensionProperties(NULL, &count, extensions) >= 0 &&
      has_extension(extensions, count, portability)) {
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    info.enabledExtensionCount = 1;
    info.ppEnabledExtensionNames = &portability;
  }
#endif
  VkInstance instance;
  return vkCreateInstance(&info, NULL, &instance) == VK_SUCCESS ? instance : NULL;
}

static void describe(Gpu *gpu, const VkPhysicalDeviceProperties *properties, const char *kind) {
  VkPhysicalDeviceDriverProperties driver = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                     .pNext = &driver};
  if (properties->apiVersion >= VK_API_VERSION_1_2)
    vkGetPhysicalDeviceProperties2(gpu->physical, &all);
  snprintf(gpu->device.description, sizeof gpu->device.description,
           "%.100s, %s, Vulkan %u.%u%s%.80s, subgroups of %d%s", properties->deviceName, kind,
           VK_VERSION_MAJOR(properties->apiVersion), VK_VERSION_MINOR(properties->apiVersion),
           *driver.driverInfo ? ", driver " : "", driver.driverInfo, gpu->traits.subgroup_size,
           gpu->traits.matrix_unit.rows ? ", matrix units" : "");
}

static void add_if_of_type(VkInstance instance, VkPhysicalDevice physical,
                           VkPhysicalDeviceType type, const char *kind) {
  VkPhysicalDeviceProperties properties;
  vkGetPhysicalDeviceProperties(physical, &properties);
  Traits traits;
  if (properties.deviceType != type || !traits_read(instance, physical, &properties, &traits))
    return;
  Gpu *gpu = heap_allocate(1, sizeof *gpu);
  if (!gpu)
    return;
  *gpu = (Gpu){.device = {.backend = &vulkan_backend, .state = gpu, .type = "GPU"},
               .physical = physical,
               .traits = traits,
               .lock = MUTEX_INITIAL};
  snprintf(gpu->device.name, sizeof gpu->device.name, "GPU:%d", gpu_count);
  describe(gpu, &properties, kind);
  if (device_register(&gpu->device) == TNP_OK)
    gpus[gpu_count++] = gpu;
  else
    heap_free(gpu);
}

static void abandon_gpus(void) {
  for (int i = 0; i < gpu_count; i++)
    gpus[i]->forked = true;
}

static bool wants_software(void) {
  const char *setting = getenv("TNP_SOFTWARE_GPU");
  return setting && *setting && strcmp(setting, "0") != 0;
}

void vulkan_discover(void) {
  /* GPU:0 should be the fastest. */
  static const struct {
    VkPhysicalDeviceType type;
    const char *name;
  } kinds[] = {{VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, "discrete"},
               {VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, "integrated"},
               {VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, "virtual"},
               {VK_PHYSICAL_DEVICE_TYPE_OTHER, "other"},
               {VK_PHYSICAL_DEVICE_TYPE_CPU, "software"}};

  debug_options_read();
  VkInstance instance = create_instance();
  if (!instance)
    return;
  volkLoadInstanceOnly(instance);
  VkPhysicalDevice physical[MAX_GPUS];
  uint32_t count = MAX_GPUS;
  if (vkEnumeratePhysicalDevices(instance, &count, physical) < 0)
    count = 0;
  for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
    if (kinds[kind].type == VK_PHYSICAL_DEVICE_TYPE_CPU && !wants_software())
      continue;
    for (uint32_t i = 0; i < count; i++)
      add_if_of_type(instance, physical[i], kinds[kind].type, kinds[kind].name);
  }
  if (gpu_count == 0)
    vkDestroyInstance(instance, NULL);
  else
    on_fork(NULL, NULL, abandon_gpus);
}

void gpus_settle(void) {
  for (int i = 0; i < gpu_count; i++) {
    Gpu *gpu = gpus[i];
    if (gpu->forked || !mutex_try_lock(&gpu->lock))
      continue;
    if (gpu->queue.completed < gpu->queue.submitted)
      gpu->vk.vkDeviceWaitIdle(gpu->handle);
    mutex_unlock(&gpu->lock);
  }
}
