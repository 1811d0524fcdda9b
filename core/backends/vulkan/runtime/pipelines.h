/* Pipelines, made at first use and kept. */
#ifndef TNP_VULKAN_RUNTIME_PIPELINES_H
#define TNP_VULKAN_RUNTIME_PIPELINES_H

#include "backends/vulkan/runtime/steps.h"

enum { PIPELINE_BUCKETS = 1024, PUSH_CONSTANT_BYTES = 128, PARAMETER_BINDING = MAX_OPERANDS };

typedef struct CachedPipeline CachedPipeline;

/* Storage buffers from binding 0, the parameters at a dynamic offset, and push constants. */
typedef struct PipelineLayout {
  VkDescriptorSetLayout set;
  VkPipelineLayout pipeline;
} PipelineLayout;

typedef struct Pipelines {
  PipelineLayout layouts[MAX_OPERANDS + 1]; /* by their number of storage buffers */
  CachedPipeline *buckets[PIPELINE_BUCKETS];
  uint64_t tried;
} Pipelines;

/* For the text that the generator has just written, in the Gpu's `kernel_text`. */
tnp_status pipeline_for_text(const Builder *builder, int binding_count, bool full_subgroups,
                             VkPipeline *pipeline);
tnp_status pipeline_for_shader(Gpu *gpu, const Kernel *kernel, VkPipeline *pipeline);

#endif
