#include "backends/vulkan/runtime/features.h"

const char *const feature_extensions[FEATURE_SET_COUNT][MOST_EXTENSIONS_IN_SET + 1] = {
    [PORTABILITY_SUBSET] = {"VK_KHR_portability_subset"},
    [FLOAT_CONTROLS] = {"VK_KHR_shader_float_controls"},
    [NARROW_STORAGE] = {"VK_KHR_8bit_storage"},
    [ADDRESSES] = {"VK_KHR_buffer_device_address"},
    [FULL_SUBGROUPS] = {"VK_EXT_subgroup_size_control"},
    [MATRIX_UNITS] = {"VK_KHR_cooperative_matrix", "VK_KHR_shader_float16_int8",
                      "VK_KHR_vulkan_memory_model"}};

static void link_in(Features *features, void *added, VkStructureType type) {
  *(VkBaseOutStructure *)added = (VkBaseOutStructure){type, features->core.pNext};
  features->core.pNext = added;
}

#define REQUEST(member, TYPE, field)                                                               \
  (link_in(features, &features->member, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##TYPE),                 \
   features->member.field = VK_TRUE)

void features_chain(Features *features, const bool chosen[FEATURE_SET_COUNT]) {
  *features = (Features){.core.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  if (chosen[NARROW_STORAGE]) {
    REQUEST(bytes, 8BIT_STORAGE_FEATURES, storageBuffer8BitAccess);
    REQUEST(halves, 16BIT_STORAGE_FEATURES, storageBuffer16BitAccess);
  }
  if (chosen[ADDRESSES])
    REQUEST(addresses, BUFFER_DEVICE_ADDRESS_FEATURES, bufferDeviceAddress);
  if (chosen[FULL_SUBGROUPS])
    REQUEST(subgroups, SUBGROUP_SIZE_CONTROL_FEATURES_EXT, computeFullSubgroups);
#ifdef KNOWS_MATRIX_UNITS
  if (chosen[MATRIX_UNITS]) {
    REQUEST(half_arithmetic, SHADER_FLOAT16_INT8_FEATURES, shaderFloat16);
    REQUEST(memory_model, VULKAN_MEMORY_MODEL_FEATURES, vulkanMemoryModel);
    /* With the model on, every shader's atomics need this. */
    features->memory_model.vulkanMemoryModelDeviceScope = VK_TRUE;
    REQUEST(matrices, COOPERATIVE_MATRIX_FEATURES_KHR, cooperativeMatrix);
  }
#endif
}

bool features_have(const Features *features, FeatureSet set) {
  switch (set) {
  case NARROW_STORAGE:
    return features->bytes.storageBuffer8BitAccess && features->halves.storageBuffer16BitAccess;
  case ADDRESSES: return features->addresses.bufferDeviceAddress;
  case FULL_SUBGROUPS: return features->subgroups.computeFullSubgroups;
#ifdef KNOWS_MATRIX_UNITS
  case MATRIX_UNITS:
    return features->half_arithmetic.shaderFloat16 &&
           features->memory_model.vulkanMemoryModelDeviceScope &&
           features->matrices.cooperativeMatrix;
#endif
  default: return false;
  }
}

VkResult create_device_with(VkPhysicalDevice physical, const Traits *traits, VkDevice *device) {
  const bool chosen[FEATURE_SET_COUNT] = {[PORTABILITY_SUBSET] = traits->portability_subset,
                                          [FLOAT_CONTROLS] = traits->float_controls,
                                          [NARROW_STORAGE] = traits->narrow_storage,
                                          [ADDRESSES] = traits->addresses,
                                          [FULL_SUBGROUPS] = traits->subgroup_size > 1,
                                          [MATRIX_UNITS] = traits->matrix_unit.rows > 0};
  const char *extensions[FEATURE_SET_COUNT * MOST_EXTENSIONS_IN_SET];
  uint32_t extension_count = 0;
  for (int set = 0; set < FEATURE_SET_COUNT; set++)
    for (const char *const *name = feature_extensions[set]; chosen[set] && *name; name++)
      extensions[extension_count++] = *name;

  Features features;
  features_chain(&features, chosen);
  /* Robust access is for users' shaders. */
  features.core.features = (VkPhysicalDeviceFeatures){.robustBufferAccess = traits->robust_access,
                                                      .shaderFloat64 = traits->float64,
                                                      .shaderInt64 = traits->int64};
  float priority = 0.5F;
  VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                   .queueFamilyIndex = traits->queue_family,
                                   .queueCount = 1,
                                   .pQueuePriorities = &priority};
  VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .pNext = &features.core,
                             .queueCreateInfoCount = 1,
                             .pQueueCreateInfos = &queue,
                             .enabledExtensionCount = extension_count,
                             .ppEnabledExtensionNames = extensions};
  return vkCreateDevice(physical, &info, NULL, device);
}
