/* Pipelines, made at first use and kept. */
#ifndef TNP_VULKAN_RUNTIME_PIPELINES_H
#define TNP_VULKAN_RUNTIME_PIPELINES_H

#include <volk.h>

#include "backends/vulkan/generator/recipe.h"

enum { PIPELINE_BUCKETS = 1024, PUSH_CONSTANT_BYTES = 128 };

typedef struct Gpu Gpu;
typedef struct CachedPipeline CachedPipeline;

/* Storage buffers from binding 0, the parameters, and push constants. */
typedef struct PipelineLayout {
  VkDescriptorSetLayout set;
  VkPipelineLayout pipeline;
} PipelineLayout;

typedef struct Pipelines {
  PipelineLayout layouts[MAX_OPERANDS + 1]; /* by their number of storage buffers */
  CachedPipeline *buckets[PIPELINE_BUCKETS];
} Pipelines;

tnp_status pipeline_for_recipe(Gpu *gpu, const Recipe *recipe, VkPipeline *pipeline);
tnp_status pipeline_for_shader(Gpu *gpu, const Kernel *kernel, VkPipeline *pipeline);

#endif
