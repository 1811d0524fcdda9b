#include <stdio.h>
#include <string.h>

#include "backends/vulkan/generator/assembly.h"
#include "backends/vulkan/generator/glsl_compiler.h"
#include "backends/vulkan/generator/shader_files.h"
#include "backends/vulkan/generator/user_shader.h"
#include "backends/vulkan/runtime/disk_cache.h"
#include "backends/vulkan/runtime/options.h"
#include "base/memory.h"

/* A kernel's text, or a user's module and how it was called. */
typedef struct Key {
  ByteSpan bytes;
  uint64_t usage;
  uint64_t hash;
} Key;

struct CachedPipeline {
  Key key;
  VkPipeline pipeline;
  CachedPipeline *next;
  char bytes[];
};

/* What a new pipeline is made from. */
typedef struct Request {
  Key key;
  int binding_count;
  bool full_subgroups;
  VkPipelineCache cache;
} Request;

static Key make_key(ByteSpan bytes, uint64_t usage) {
  uint64_t hash = usage, word;
  for (size_t at = 0; at + sizeof word <= bytes.size; at += sizeof word) {
    memcpy(&word, (const char *)bytes.data + at, sizeof word);
    hash = (hash ^ hash >> 29 ^ word) * 0x9E3779B97F4A7C15U;
  }
  return (Key){bytes, usage, hash};
}

static CachedPipeline **bucket_of(Gpu *gpu, const Key *key) {
  return &gpu->pipelines.buckets[(key->hash >> 32) % PIPELINE_BUCKETS];
}

static VkPipeline find_pipeline(Gpu *gpu, const Key *key) {
  for (const CachedPipeline *cached = *bucket_of(gpu, key); cached; cached = cached->next)
    if (cached->key.usage == key->usage && cached->key.bytes.size == key->bytes.size &&
        memcmp(cached->bytes, key->bytes.data, key->bytes.size) == 0)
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
    bindings[binding_count].descriptorType = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC;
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

static tnp_status dump(const Key *key, const char *extension, ByteSpan bytes) {
  char path[sizeof debug_options.dump_folder + 32];
  snprintf(path, sizeof path, "%s/%016llx.%s", debug_options.dump_folder,
           (unsigned long long)key->hash, extension);
  FILE *file = fopen(path, "wb");
  bool written = file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size;
  if (file && fclose(file) != 0)
    written = false;
  return written ? TNP_OK : FAIL(TNP_INVALID, "TNP_VULKAN_DEBUG: cannot write %s", path);
}

static tnp_status create_pipeline(Gpu *gpu, const Request *request, ByteSpan code,
                                  VkPipeline *pipeline) {
  TRY(ensure_layout(gpu, request->binding_count));
  VkShaderModuleCreateInfo module_info = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                          .codeSize = code.size,
                                          .pCode = code.data};
  VkShaderModule module;
  TRY_VULKAN(gpu, vkCreateShaderModule, &module_info, NULL, &module);
  VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .flags = request->full_subgroups
                             ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT
                             : 0,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module,
                .pName = "main"},
      .layout = gpu->pipelines.layouts[request->binding_count].pipeline};
  VkResult result =
      ++gpu->pipelines.tried == debug_options.refused_pipeline
          ? VK_ERROR_UNKNOWN
          : gpu->vk.vkCreateComputePipelines(gpu->handle, request->cache, 1, &info, NULL, pipeline);
  gpu->vk.vkDestroyShaderModule(gpu->handle, module, NULL);
  return gpu_check(gpu, result, "vkCreateComputePipelines");
}

static tnp_status add_pipeline(Gpu *gpu, const Request *request, ByteSpan code,
                               VkPipeline *pipeline) {
  const Key *key = &request->key;
  if (*debug_options.dump_folder)
    TRY(dump(key, "spv", code));
  CachedPipeline *cached = heap_allocate(1, sizeof *cached + key->bytes.size);
  if (!cached)
    return TNP_OUT_OF_MEMORY;
  tnp_status status = create_pipeline(gpu, request, code, pipeline);
  if (status != TNP_OK) {
    heap_free(cached);
    return status;
  }
  *cached = (CachedPipeline){*key, *pipeline, *bucket_of(gpu, key)};
  cached->key.bytes.data = memcpy(cached->bytes, key->bytes.data, key->bytes.size);
  *bucket_of(gpu, key) = cached;
  return TNP_OK;
}

static void save_entry(Gpu *gpu, VkPipelineCache cache, CacheEntry entry) {
  size_t size = 0;
  if (gpu->vk.vkGetPipelineCacheData(gpu->handle, cache, &size, NULL) != VK_SUCCESS)
    return;
  void *data = heap_allocate(1, size);
  if (data && gpu->vk.vkGetPipelineCacheData(gpu->handle, cache, &size, data) == VK_SUCCESS) {
    entry.pipeline = (ByteSpan){data, size};
    disk_cache_write(&entry);
  }
  heap_free(data);
}

/* Creates the pipeline, and saves the driver's cache data to disk if the entry had none. */
static tnp_status add_from_entry(Gpu *gpu, Request *request, const CacheEntry *entry,
                                 VkPipeline *pipeline) {
  VkPipelineCacheCreateInfo info = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                    .initialDataSize = entry->pipeline.size,
                                    .pInitialData = entry->pipeline.data};
  TRY_VULKAN(gpu, vkCreatePipelineCache, &info, NULL, &request->cache);
  tnp_status status = add_pipeline(gpu, request, entry->module, pipeline);
  if (status == TNP_OK && !entry->pipeline.data)
    save_entry(gpu, request->cache, *entry);
  gpu->vk.vkDestroyPipelineCache(gpu->handle, request->cache, NULL);
  return status;
}

static tnp_status compile_text(const Gpu *gpu, const Key *key, tnp_shader *module) {
  SourceText source = {0};
  append_heading(&source, &gpu->traits, key->bytes.data);
  tnp_status status = append_kernel(&source, key->bytes.data);
  if (status == TNP_OK && *debug_options.dump_folder)
    status = dump(key, "comp", (ByteSpan){source.data, source.length});
  if (status == TNP_OK)
    status = glsl_compile(source.data, module);
  source_free(&source);
  return status;
}

static tnp_status add_from_text(Gpu *gpu, Request *request, VkPipeline *pipeline) {
  const char *text = request->key.bytes.data;
  SourceText key = {0};
  source_print(&key, "%s %s %d %s\n", TNP_VERSION, shader_files_digest, glsl_compiler_version,
               gpu->traits.driver);
  append_heading(&key, &gpu->traits, text);
  source_append(&key, text, request->key.bytes.size);

  CacheEntry entry = {.key = {key.data, key.length}};
  tnp_status status = source_status(&key);
  void *stored = status == TNP_OK && !*debug_options.dump_folder ? disk_cache_read(&entry) : NULL;
  tnp_shader module = {0};
  if (status == TNP_OK && !stored) {
    status = compile_text(gpu, &request->key, &module);
    entry.module = (ByteSpan){module.words, 4 * module.word_count};
  }
  if (status == TNP_OK)
    status = add_from_entry(gpu, request, &entry, pipeline);
  heap_free((void *)module.words);
  heap_free(stored);
  source_free(&key);
  return status;
}

/* Names the kernel for an error message: its family's operation, or the first few that it
 * computes. */
static Snippet operations_of(const Kernel *kernel) {
  if (kernel->family == FAMILY_COMPOSITE)
    return snippet("%s", composite_names[kernel->composite.kind]);
  Snippet names =
      snippet("%s", is_program(kernel->family) ? "" : operation_info[kernel->code].name);
  for (int i = 0; i < kernel->instruction_count; i++) {
    int code = kernel->instructions[i].code;
    if (code < OPERATION_COUNT && !strstr(names.text, operation_info[code].name))
      names = snippet("%s%s%s", names.text, *names.text ? ", " : "", operation_info[code].name);
  }
  return *names.text ? names : (Snippet){"a copy"};
}

tnp_status pipeline_for_text(const Builder *builder, int binding_count, bool full_subgroups,
                             VkPipeline *pipeline) {
  Gpu *gpu = builder->gpu;
  Request request = {make_key((ByteSpan){gpu->kernel_text.data, gpu->kernel_text.length}, 0),
                     binding_count, full_subgroups, VK_NULL_HANDLE};
  *pipeline = find_pipeline(gpu, &request.key);
  tnp_status status = *pipeline ? TNP_OK : add_from_text(gpu, &request, pipeline);
  if (status == TNP_OK || status == TNP_OUT_OF_MEMORY || gpu->lost)
    return status;
  return FAIL(TNP_DEVICE_FAILED, "%s cannot build its kernel for %s, so run that on the CPU: %s",
              gpu->device.name, operations_of(builder->whole).text, tnp_last_error());
}

tnp_status pipeline_for_shader(Gpu *gpu, const Kernel *kernel, VkPipeline *pipeline) {
  const tnp_shader *shader = kernel->operation->shader;
  ByteSpan code = {shader->words, 4 * shader->word_count};
  int usage = kernel->operand_count | kernel->result_count << 8 | kernel->operation->count << 16;
  Request request = {.key = make_key(code, (uint64_t)usage),
                     .binding_count = kernel->operand_count};
  *pipeline = find_pipeline(gpu, &request.key);
  if (*pipeline)
    return TNP_OK;
  TRY(user_shader_check(gpu, kernel));
  return add_pipeline(gpu, &request, code, pipeline);
}
