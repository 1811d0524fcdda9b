#include <stdio.h>
#include <string.h>

#include "backends/vulkan/generator/user_shader.h"
#include "backends/vulkan/runtime/gpu.h"
#include "backends/vulkan/runtime/options.h"
#include "base/error.h"
#include "base/memory.h"

/* `usage` is 0 for a recipe. For a user's shader, it tells how the shader was called. */
typedef struct Key {
  const uint32_t *words;
  size_t word_count;
  uint64_t usage;
  uint64_t hash;
} Key;

struct CachedPipeline {
  Key key;
  VkPipeline pipeline;
  CachedPipeline *next;
  uint32_t words[];
};

static Key make_key(const void *data, size_t word_count, uint64_t usage) {
  uint64_t hash = usage;
  for (size_t i = 0; i < word_count; i++) {
    uint32_t word;
    memcpy(&word, (const char *)data + 4 * i, sizeof word);
    hash = (hash ^ hash >> 29 ^ word) * 0x9E3779B97F4A7C15u;
  }
  return (Key){data, word_count, usage, hash};
}

static CachedPipeline **bucket_of(Gpu *gpu, const Key *key) {
  return &gpu->pipelines.buckets[(key->hash >> 32) % PIPELINE_BUCKETS];
}

static VkPipeline find_pipeline(Gpu *gpu, const Key *key) {
  for (const CachedPipeline *cached = *bucket_of(gpu, key); cached; cached = cached->next)
    if (cached->key.usage == key->usage && cached->key.word_count == key->word_count &&
        memcmp(cached->words, key->words, 4 * key->word_count) == 0)
      return cached->pipeline;
  return VK_NULL_HANDLE;
}

static tnp_status ensure_layout(Gpu *gpu, int binding_count) {
  PipelineLayout *layout = &gpu->pipelines.layouts[binding_count];
  if (!layout->set) {
    VkDescriptorSetLayoutBinding bindings[MAX_OPERANDS + 1];
    for (int i = 0; i <= binding_count; i++)
      bindings[i] =
          (VkDescriptorSetLayoutBinding){.binding = (uint32_t)i,
                                         .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                         .descriptorCount = 1,
                                         .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
    bindings[binding_count].binding = PARAMETER_BINDING;
    bindings[binding_count].descriptorType = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
    VkDescriptorSetLayoutCreateInfo info = {.sType =
                                                VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                            .bindingCount = (uint32_t)binding_count + 1,
                                            .pBindings = bindings};
    VkDescriptorSetLayout set;
    TRY_VULKAN(gpu, vkCreateDescriptorSetLayout, &info, NULL, &set);
    layout->set = set;
  }
  if (!layout->pipeline) {
    VkPushConstantRange constants = {VK_SHADER_STAGE_COMPUTE_BIT, 0, PUSH_CONSTANT_BYTES};
    VkPipelineLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                       .setLayoutCount = 1,
                                       .pSetLayouts = &layout->set,
                                       .pushConstantRangeCount = 1,
                                       .pPushConstantRanges = &constants};
    VkPipelineLayout pipeline;
    TRY_VULKAN(gpu, vkCreatePipelineLayout, &info, NULL, &pipeline);
    layout->pipeline = pipeline;
  }
  return TNP_OK;
}

static tnp_status dump(const Key *key, const tnp_shader *code) {
  char path[sizeof debug_options.dump_folder + 32];
  snprintf(path, sizeof path, "%s/%016llx.spv", debug_options.dump_folder,
           (unsigned long long)key->hash);
  FILE *file = fopen(path, "wb");
  bool written = file && fwrite(code->words, 4, code->word_count, file) == code->word_count;
  if (file && fclose(file) != 0)
    written = false;
  return written ? TNP_OK : FAIL(TNP_INVALID, "TNP_VULKAN_DEBUG: cannot write %s", path);
}

static tnp_status compile(Gpu *gpu, const tnp_shader *code, int binding_count,
                          VkPipeline *pipeline) {
  TRY(ensure_layout(gpu, binding_count));
  VkShaderModuleCreateInfo module_info = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                          .codeSize = 4 * code->word_count,
                                          .pCode = code->words};
  VkShaderModule module;
  TRY_VULKAN(gpu, vkCreateShaderModule, &module_info, NULL, &module);
  VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module,
                .pName = "main"},
      .layout = gpu->pipelines.layouts[binding_count].pipeline};
  VkResult result =
      gpu->vk.vkCreateComputePipelines(gpu->handle, VK_NULL_HANDLE, 1, &info, NULL, pipeline);
  gpu->vk.vkDestroyShaderModule(gpu->handle, module, NULL);
  return gpu_check(gpu, result, "vkCreateComputePipelines");
}

static tnp_status add_pipeline(Gpu *gpu, const Key *key, const tnp_shader *code, int binding_count,
                               VkPipeline *pipeline) {
  if (*debug_options.dump_folder)
    TRY(dump(key, code));
  CachedPipeline *cached = heap_allocate(1, sizeof *cached + 4 * key->word_count);
  if (!cached)
    return TNP_OUT_OF_MEMORY;
  tnp_status status = compile(gpu, code, binding_count, pipeline);
  if (status != TNP_OK) {
    heap_free(cached);
    return status;
  }
  *cached = (CachedPipeline){*key, *pipeline, *bucket_of(gpu, key)};
  cached->key.words = memcpy(cached->words, key->words, 4 * key->word_count);
  *bucket_of(gpu, key) = cached;
  return TNP_OK;
}

tnp_status pipeline_for_recipe(Gpu *gpu, const Recipe *recipe, VkPipeline *pipeline) {
  Key key = make_key(recipe, (offsetof(Recipe, calls) + recipe->call_count * sizeof(Call)) / 4, 0);
  *pipeline = find_pipeline(gpu, &key);
  if (*pipeline)
    return TNP_OK;
  Module module;
  TRY(link_recipe(recipe, &gpu->traits, &module));
  tnp_shader code = {module.words, module.word_count};
  tnp_status status = add_pipeline(gpu, &key, &code, recipe->binding_count, pipeline);
  heap_free(module.words);
  return status;
}

tnp_status pipeline_for_shader(Gpu *gpu, const Kernel *kernel, VkPipeline *pipeline) {
  const tnp_shader *code = kernel->operation->shader;
  int usage = kernel->operand_count | kernel->result_count << 8 | kernel->operation->count << 16;
  Key key = make_key(code->words, code->word_count, (uint64_t)usage);
  *pipeline = find_pipeline(gpu, &key);
  if (*pipeline)
    return TNP_OK;
  TRY(user_shader_check(gpu, kernel));
  return add_pipeline(gpu, &key, code, kernel->operand_count, pipeline);
}
