/* Reading a device's limits and features. */
#include <string.h>

#include "backends/vulkan/runtime/gpu.h"
#include "backends/vulkan/runtime/options.h"
#include "base/memory.h"

enum { MAX_QUEUE_FAMILIES = 32 };

/* Each takes a slow GPU of its kind about half a second, well within the two that watchdogs allow.
 */
static const double WORK_LIMIT = 0x1p32, DISCRETE_WORK_LIMIT = 0x1p36;

static uint64_t least(uint64_t x, uint64_t y) { return x < y ? x : y; }
static uint64_t most(uint64_t x, uint64_t y) { return x > y ? x : y; }

bool has_extension(const VkExtensionProperties *extensions, uint32_t count, const char *name) {
  for (uint32_t i = 0; i < count; i++)
    if (strcmp(extensions[i].extensionName, name) == 0)
      return true;
  return false;
}

/* Prefers a family without graphics, which does not hold up the display. */
static bool find_queue_family(VkPhysicalDevice physical, uint32_t *family) {
  VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
  uint32_t count = MAX_QUEUE_FAMILIES;
  vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
  bool found = false;
  for (uint32_t i = 0; i < count; i++) {
    VkQueueFlags flags = families[i].queueFlags;
    if (flags & VK_QUEUE_COMPUTE_BIT && (!found || !(flags & VK_QUEUE_GRAPHICS_BIT))) {
      *family = i;
      found = true;
    }
  }
  return found;
}

static void read_limits(const VkPhysicalDeviceLimits *limits, Traits *traits) {
  traits->alignment = most(
      16, most(limits->minStorageBufferOffsetAlignment, limits->minUniformBufferOffsetAlignment));
  traits->binding_bytes = (int64_t)least(limits->maxStorageBufferRange, INT32_MAX);
  traits->binding_count = (int)least(limits->maxPerStageDescriptorStorageBuffers, MAX_OPERANDS);
  traits->group_invocations = limits->maxComputeWorkGroupInvocations;
  traits->shared_bytes = limits->maxComputeSharedMemorySize;
  memcpy(traits->group_size, limits->maxComputeWorkGroupSize, sizeof traits->group_size);
  memcpy(traits->group_count, limits->maxComputeWorkGroupCount, sizeof traits->group_count);
}

static void read_features(VkPhysicalDevice physical, bool has_bytes, Traits *traits) {
  VkPhysicalDevice8BitStorageFeatures bytes = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES};
  VkPhysicalDevice16BitStorageFeatures halves = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES,
      .pNext = has_bytes ? &bytes : NULL};
  VkPhysicalDeviceFeatures2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                   .pNext = &halves};
  vkGetPhysicalDeviceFeatures2(physical, &all);
  traits->robust_access = all.features.robustBufferAccess;
  traits->float64 = all.features.shaderFloat64;
  traits->int64 = all.features.shaderInt64;
  traits->narrow_storage = bytes.storageBuffer8BitAccess && halves.storageBuffer16BitAccess;
}

/* Some devices need all widths of float to have the same mode. */
static void read_mode(bool narrow, bool wide, VkShaderFloatControlsIndependence independence,
                      bool usable[2]) {
  bool allowed = independence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE || (narrow && wide);
  usable[0] = narrow && allowed;
  usable[1] = wide && allowed;
}

static void read_properties(VkPhysicalDevice physical, bool has_float_controls, Traits *traits) {
  VkPhysicalDeviceFloatControlsProperties floats = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
  VkPhysicalDeviceMaintenance3Properties sizes = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES,
      .pNext = has_float_controls ? &floats : NULL};
  VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                     .pNext = &sizes};
  vkGetPhysicalDeviceProperties2(physical, &all);
  traits->float_controls = has_float_controls;
  traits->largest_allocation = sizes.maxMemoryAllocationSize;
  traits->keeps_specials[0] = floats.shaderSignedZeroInfNanPreserveFloat32;
  traits->keeps_specials[1] = floats.shaderSignedZeroInfNanPreserveFloat64;
  read_mode(floats.shaderDenormPreserveFloat32, floats.shaderDenormPreserveFloat64,
            floats.denormBehaviorIndependence, traits->keeps_subnormals);
  read_mode(floats.shaderRoundingModeRTEFloat32, floats.shaderRoundingModeRTEFloat64,
            floats.roundingModeIndependence, traits->rounds_to_nearest);
}

static bool read_extensions(VkPhysicalDevice physical, Traits *traits) {
  uint32_t count = 0;
  vkEnumerateDeviceExtensionProperties(physical, NULL, &count, NULL);
  VkExtensionProperties *all = heap_allocate(count, sizeof *all);
  bool listed = all && vkEnumerateDeviceExtensionProperties(physical, NULL, &count, all) >= 0;
  if (listed) {
    traits->portability_subset = has_extension(all, count, "VK_KHR_portability_subset");
    read_features(physical, has_extension(all, count, VK_KHR_8BIT_STORAGE_EXTENSION_NAME), traits);
    read_properties(physical,
                    has_extension(all, count, VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME), traits);
  }
  heap_free(all);
  return listed;
}

/* What the specification promises of every device. */
static Traits guaranteed(const Traits *actual) {
  return (Traits){.queue_family = actual->queue_family,
                  .unified = actual->unified,
                  .portability_subset = actual->portability_subset,
                  .alignment = 256,
                  .largest_allocation = 1 << 30,
                  .binding_bytes = 1 << 27,
                  .binding_count = 4,
                  .group_invocations = 128,
                  .group_size = {128, 128, 64},
                  .group_count = {65535, 65535, 65535},
                  .shared_bytes = 16384};
}

bool traits_read(VkPhysicalDevice physical, const VkPhysicalDeviceProperties *properties,
                 Traits *traits) {
  *traits = (Traits){0};
  if (properties->apiVersion < VK_API_VERSION_1_1 ||
      !find_queue_family(physical, &traits->queue_family) || !read_extensions(physical, traits))
    return false;
  read_limits(&properties->limits, traits);
  traits->unified =
      !debug_options.staging && (properties->deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ||
                                 properties->deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU);
  if (debug_options.minimal)
    *traits = guaranteed(traits);
  bool discrete = properties->deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  traits->work_limit = discrete && !debug_options.minimal ? DISCRETE_WORK_LIMIT : WORK_LIMIT;
  if (debug_options.binding_bytes)
    traits->binding_bytes = (int64_t)least(traits->binding_bytes, debug_options.binding_bytes);
  /* A binding grows to an aligned start and a whole last word. */
  traits->binding_bytes -= (int64_t)(2 * traits->alignment);
  return true;
}
