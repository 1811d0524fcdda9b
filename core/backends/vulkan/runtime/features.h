/* The optional features that tnp uses, in sets that are enabled all together or not at all. */
#ifndef TNP_VULKAN_RUNTIME_FEATURES_H
#define TNP_VULKAN_RUNTIME_FEATURES_H

#include <glslang/build_info.h>

#include "backends/vulkan/runtime/traits.h"

/* Cooperative matrices need headers and a glslang from the middle of 2023 or later. */
#if defined(VK_KHR_cooperative_matrix) && GLSLANG_VERSION_MAJOR >= 13
#define KNOWS_MATRIX_UNITS
#endif

typedef enum FeatureSet {
  PORTABILITY_SUBSET,
  FLOAT_CONTROLS,
  NARROW_STORAGE,
  ADDRESSES,
  FULL_SUBGROUPS,
  MATRIX_UNITS,
  FEATURE_SET_COUNT
} FeatureSet;

enum { MOST_EXTENSIONS_IN_SET = 3 };

/* Each list ends with NULL. */
extern const char *const feature_extensions[FEATURE_SET_COUNT][MOST_EXTENSIONS_IN_SET + 1];

typedef struct Features {
  VkPhysicalDeviceFeatures2 core;
  VkPhysicalDevice8BitStorageFeatures bytes;
  VkPhysicalDevice16BitStorageFeatures halves;
  VkPhysicalDeviceBufferDeviceAddressFeatures addresses;
  VkPhysicalDeviceSubgroupSizeControlFeaturesEXT subgroups;
#ifdef KNOWS_MATRIX_UNITS
  VkPhysicalDeviceShaderFloat16Int8Features half_arithmetic;
  VkPhysicalDeviceVulkanMemoryModelFeatures memory_model;
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices;
#endif
} Features;

/* Chains the structs of the chosen sets to `core`, each requesting only what tnp needs. The chain
 * can be passed to vkCreateDevice, or to vkGetPhysicalDeviceFeatures2 to be filled in. */
void features_chain(Features *features, const bool chosen[FEATURE_SET_COUNT]);

/* Whether a filled-in chain has the set. Always false for a set that is only extensions. */
bool features_have(const Features *features, FeatureSet set);

/* Makes a logical device with the features that the traits name. */
VkResult create_device_with(VkPhysicalDevice physical, const Traits *traits, VkDevice *device);

#endif
