/* TNP_VULKAN_DEBUG, which docs/devices.md describes. */
#ifndef TNP_VULKAN_RUNTIME_OPTIONS_H
#define TNP_VULKAN_RUNTIME_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "tnp.h"

/* A number that was not given is 0. */
typedef struct DebugOptions {
  bool staging;
  bool minimal;
  bool poison;
  uint64_t binding_bytes;
  uint64_t memory_bytes;
  uint64_t failing_allocation;
  uint64_t losing_submission;
  uint64_t crowded_submission;
  uint64_t refused_pipeline;
  char dump_folder[512];
  char mistake[64]; /* the first item that was not understood */
} DebugOptions;

extern DebugOptions debug_options;

void debug_options_read(void);
tnp_status debug_options_check(void);

#endif
