/* A device's limits and features. */
#ifndef TNP_VULKAN_RUNTIME_TRAITS_H
#define TNP_VULKAN_RUNTIME_TRAITS_H

#include <stdbool.h>
#include <volk.h>

/* The shape of a cooperative product of float16 matrices that sums in float32; or zeros. */
typedef struct MatrixUnit {
  int rows, columns, depth;
} MatrixUnit;

/* The limits and features that tnp may use, after any restrictions from TNP_VULKAN_DEBUG. */
typedef struct Traits {
  uint32_t queue_family;
  VkDeviceSize alignment; /* of bindings, allocations and what the host invalidates */
  VkDeviceSize largest_allocation;
  int64_t descriptor_bytes; /* the most bytes that one descriptor can cover, at any alignment */
  int64_t binding_bytes;    /* likewise for tnp's own shaders, which may use addresses instead */
  int binding_count;
  uint32_t group_invocations;
  uint32_t group_size[3];
  uint32_t group_count[3];
  uint32_t shared_bytes;
  double work_limit;       /* of a dispatch and of a submission, in float32 multiply-adds */
  bool unified;            /* the host's memory is the device's */
  float timestamp_period;  /* in nanoseconds */
  uint64_t timestamp_mask; /* 0 if the queue has no timestamps */
  char driver[64];         /* changes whenever its compiled pipelines would */
  bool clean_nans;         /* its arithmetic is known to make NaNs without a payload */
  bool addresses;          /* shaders can reach arrays by address, with no descriptors */
  int subgroup_size;       /* 1 unless subgroups have shuffle and arithmetic, and are always full */
  MatrixUnit matrix_unit;
  bool limits_loops; /* it may end an invocation after 65,535 iterations, as lavapipe does */
  bool portability_subset;
  bool robust_access;
  bool float64;
  bool int64;
  bool narrow_storage;
  bool float_controls;
  bool keeps_specials[2];    /* signed zeros, infinities and NaN, in float32 and in float64 */
  bool rounds_to_nearest[2]; /* likewise */
  bool keeps_subnormals[2];  /* likewise */
} Traits;

/* False if the device cannot run tnp's shaders. */
bool traits_read(VkInstance instance, VkPhysicalDevice physical,
                 const VkPhysicalDeviceProperties *properties, Traits *traits);

bool has_extension(const VkExtensionProperties *extensions, uint32_t count, const char *name);

#endif
