#include "backends/vulkan/runtime/traits.h"

#include <stdio.h>
#include <string.h>

#include "backends/vulkan/runtime/features.h"
#include "backends/vulkan/runtime/options.h"
#include "backends/vulkan/runtime/steps.h"
#include "base/memory.h"

enum {
  MAX_QUEUE_FAMILIES = 32,
  SMALLEST_SUBGROUP = 4,
  LARGEST_SUBGROUP = 128,
  AMD = 0x1002,
  INTEL = 0x8086
};

/* Each takes a few tenths of a second on a slow GPU of its kind. Linux resets some GPUs after half
 * a second. */
static const double WORK_LIMIT = 0x1p30, DISCRETE_WORK_LIMIT = 0x1p36;

typedef struct Candidate {
  VkInstance instance;
  VkPhysicalDevice physical;
  const VkPhysicalDeviceProperties *properties;
  VkExtensionProperties *extensions;
  uint32_t extension_count;
} Candidate;

static uint64_t least(uint64_t x, uint64_t y) { return x < y ? x : y; }
static uint64_t most(uint64_t x, uint64_t y) { return x > y ? x : y; }

bool has_extension(const VkExtensionProperties *extensions, uint32_t count, const char *name) {
  for (uint32_t i = 0; i < count; i++)
    if (strcmp(extensions[i].extensionName, name) == 0)
      return true;
  return false;
}

static bool has(const Candidate *candidate, const char *extension) {
  return has_extension(candidate->extensions, candidate->extension_count, extension);
}

/* Prefers a family without graphics, which does not hold up the display. */
static bool find_queue_family(VkPhysicalDevice physical, Traits *traits) {
  VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
  uint32_t count = MAX_QUEUE_FAMILIES;
  vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
  bool found = false;
  for (uint32_t i = 0; i < count; i++) {
    VkQueueFlags flags = families[i].queueFlags;
    if (flags & VK_QUEUE_COMPUTE_BIT && (!found || !(flags & VK_QUEUE_GRAPHICS_BIT))) {
      uint32_t bits = families[i].timestampValidBits;
      traits->queue_family = i;
      traits->timestamp_mask = bits ? UINT64_MAX >> (64 - bits) : 0;
      found = true;
    }
  }
  return found;
}

static void read_limits(const VkPhysicalDeviceLimits *limits, Traits *traits) {
  traits->alignment =
      most(most(16, limits->nonCoherentAtomSize),
           most(limits->minStorageBufferOffsetAlignment, limits->minUniformBufferOffsetAlignment));
  traits->descriptor_bytes = (int64_t)least(limits->maxStorageBufferRange, INT32_MAX);
  traits->binding_count = (int)least(limits->maxPerStageDescriptorStorageBuffers, MAX_OPERANDS);
  traits->group_invocations = limits->maxComputeWorkGroupInvocations;
  traits->shared_bytes = limits->maxComputeSharedMemorySize;
  traits->timestamp_period = limits->timestampPeriod;
  memcpy(traits->group_size, limits->maxComputeWorkGroupSize, sizeof traits->group_size);
  memcpy(traits->group_count, limits->maxComputeWorkGroupCount, sizeof traits->group_count);
}

static void query(const Candidate *candidate, void *properties) {
  VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                     .pNext = properties};
  vkGetPhysicalDeviceProperties2(candidate->physical, &all);
}

static int subgroup_size_of(const Candidate *candidate) {
  const VkSubgroupFeatureFlags needed = VK_SUBGROUP_FEATURE_BASIC_BIT |
                                        VK_SUBGROUP_FEATURE_ARITHMETIC_BIT |
                                        VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
  VkPhysicalDeviceSubgroupProperties subgroups = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  query(candidate, &subgroups);
  bool usable = subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT &&
                (subgroups.supportedOperations & needed) == needed &&
                subgroups.subgroupSize >= SMALLEST_SUBGROUP &&
                subgroups.subgroupSize <= LARGEST_SUBGROUP;
  return usable ? (int)subgroups.subgroupSize : 1;
}

#ifdef KNOWS_MATRIX_UNITS
/* Intel's cards before Xe2, recognised by their subgroups of 8, are faster without cooperative
 * matrices. */
static bool has_slow_matrices(const Candidate *candidate) {
  VkPhysicalDeviceSubgroupSizeControlPropertiesEXT sizes = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT};
  query(candidate, &sizes);
  return candidate->properties->vendorID == INTEL && sizes.minSubgroupSize < 16;
}

static MatrixUnit matrix_unit_of(const Candidate *candidate) {
  enum { MAX_SHAPES = 128, GRAIN = 8, LONGEST_SIDE = 16 };
  PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR list =
      (PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR)vkGetInstanceProcAddr(
          candidate->instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
  VkCooperativeMatrixPropertiesKHR shapes[MAX_SHAPES];
  uint32_t count = MAX_SHAPES;
  for (uint32_t i = 0; i < count; i++)
    shapes[i] = (VkCooperativeMatrixPropertiesKHR){
        .sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
  MatrixUnit best = {0};
  if (!list || has_slow_matrices(candidate) || list(candidate->physical, &count, shapes) < 0)
    return best;
  for (const VkCooperativeMatrixPropertiesKHR *shape = shapes; shape < shapes + count; shape++) {
    MatrixUnit unit = {(int)shape->MSize, (int)shape->NSize, (int)shape->KSize};
    bool suits =
        shape->scope == VK_SCOPE_SUBGROUP_KHR && shape->AType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
        shape->BType == shape->AType && shape->CType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
        shape->ResultType == shape->CType && (unit.rows | unit.columns | unit.depth) % GRAIN == 0 &&
        larger(unit.rows, unit.columns) <= LONGEST_SIDE;
    if (suits && unit.rows * unit.columns * unit.depth > best.rows * best.columns * best.depth)
      best = unit;
  }
  return best;
}
#endif

static void read_features(const Candidate *candidate, Traits *traits) {
  bool offered[FEATURE_SET_COUNT];
  for (int set = 0; set < FEATURE_SET_COUNT; set++) {
    offered[set] = true;
    for (const char *const *name = feature_extensions[set]; *name; name++)
      offered[set] &= has(candidate, *name);
  }
  Features features;
  features_chain(&features, offered);
  vkGetPhysicalDeviceFeatures2(candidate->physical, &features.core);
  traits->robust_access = features.core.features.robustBufferAccess;
  traits->float64 = features.core.features.shaderFloat64;
  traits->int64 = features.core.features.shaderInt64;
  traits->portability_subset = offered[PORTABILITY_SUBSET];
  traits->float_controls = offered[FLOAT_CONTROLS];
  traits->narrow_storage = features_have(&features, NARROW_STORAGE);
  traits->addresses = traits->int64 && features_have(&features, ADDRESSES);
  traits->subgroup_size =
      features_have(&features, FULL_SUBGROUPS) ? subgroup_size_of(candidate) : 1;
#ifdef KNOWS_MATRIX_UNITS
  if (traits->subgroup_size > 1 && traits->narrow_storage && features_have(&features, MATRIX_UNITS))
    traits->matrix_unit = matrix_unit_of(candidate);
#endif
}

/* Some devices need all widths of float to have the same mode. */
static void read_mode(bool narrow, bool wide, VkShaderFloatControlsIndependence independence,
                      bool usable[2]) {
  bool allowed = independence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE || (narrow && wide);
  usable[0] = narrow && allowed;
  usable[1] = wide && allowed;
}

static void read_properties(const Candidate *candidate, Traits *traits) {
  VkPhysicalDeviceFloatControlsProperties floats = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
  VkPhysicalDeviceMaintenance3Properties allocations = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceMaintenance4Properties buffers = {
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES,
      .maxBufferSize = UINT64_MAX};
  query(candidate, &allocations);
  if (traits->float_controls)
    query(candidate, &floats);
  if (has(candidate, VK_KHR_MAINTENANCE_4_EXTENSION_NAME))
    query(candidate, &buffers);
  traits->largest_allocation = least(allocations.maxMemoryAllocationSize, buffers.maxBufferSize);
  traits->keeps_specials[0] = floats.shaderSignedZeroInfNanPreserveFloat32;
  traits->keeps_specials[1] = floats.shaderSignedZeroInfNanPreserveFloat64;
  read_mode(floats.shaderDenormPreserveFloat32, floats.shaderDenormPreserveFloat64,
            floats.denormBehaviorIndependence, traits->keeps_subnormals);
  read_mode(floats.shaderRoundingModeRTEFloat32, floats.shaderRoundingModeRTEFloat64,
            floats.roundingModeIndependence, traits->rounds_to_nearest);
}

static bool read_extensions(Candidate *candidate, Traits *traits) {
  uint32_t *count = &candidate->extension_count;
  vkEnumerateDeviceExtensionProperties(candidate->physical, NULL, count, NULL);
  candidate->extensions = heap_allocate(*count, sizeof *candidate->extensions);
  bool listed = candidate->extensions &&
                vkEnumerateDeviceExtensionProperties(candidate->physical, NULL, count,
                                                     candidate->extensions) >= 0;
  if (listed) {
    read_features(candidate, traits);
    read_properties(candidate, traits);
  }
  heap_free(candidate->extensions);
  return listed;
}

/* What the specification promises of every device. */
static Traits guaranteed(const Traits *actual) {
  return (Traits){.queue_family = actual->queue_family,
                  .unified = actual->unified,
                  .portability_subset = actual->portability_subset,
                  .alignment = 256,
                  .largest_allocation = 1 << 30,
                  .subgroup_size = 1,
                  .descriptor_bytes = 1 << 27,
                  .binding_count = 4,
                  .group_invocations = 128,
                  .group_size = {128, 128, 64},
                  .group_count = {65535, 65535, 65535},
                  .shared_bytes = 16384};
}

static void name_driver(const VkPhysicalDeviceProperties *properties, Traits *traits) {
  char *end = traits->driver + sprintf(traits->driver, "%x %x %x ", properties->vendorID,
                                       properties->deviceID, properties->driverVersion);
  for (size_t i = 0; i < VK_UUID_SIZE; i++)
    end += sprintf(end, "%02x", properties->pipelineCacheUUID[i]);
}

bool traits_read(VkInstance instance, VkPhysicalDevice physical,
                 const VkPhysicalDeviceProperties *properties, Traits *traits) {
  *traits = (Traits){0};
  if (properties->apiVersion < VK_API_VERSION_1_1 || !find_queue_family(physical, traits) ||
      !read_extensions(&(Candidate){instance, physical, properties, NULL, 0}, traits))
    return false;
  read_limits(&properties->limits, traits);
  VkPhysicalDeviceType type = properties->deviceType;
  traits->unified = !debug_options.staging && (type == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU ||
                                               type == VK_PHYSICAL_DEVICE_TYPE_CPU);
  traits->limits_loops = type == VK_PHYSICAL_DEVICE_TYPE_CPU;
  traits->clean_nans = properties->vendorID == AMD || type == VK_PHYSICAL_DEVICE_TYPE_CPU;
  if (debug_options.minimal)
    *traits = guaranteed(traits);
  name_driver(properties, traits);
  bool discrete = type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  traits->work_limit = discrete && !debug_options.minimal ? DISCRETE_WORK_LIMIT : WORK_LIMIT;

  /* Leave a margin, since a binding is widened to an aligned start and a whole last pack. */
  uint64_t limit = debug_options.binding_bytes ? debug_options.binding_bytes : INT32_MAX;
  int64_t margin = (int64_t)(2 * traits->alignment);
  traits->descriptor_bytes = (int64_t)least((uint64_t)traits->descriptor_bytes, limit) - margin;
  traits->binding_bytes = traits->addresses ? (int64_t)limit - margin : traits->descriptor_bytes;
  return true;
}
