#include "backends/vulkan/runtime/recording.h"

#include <string.h>

#include "backends/vulkan/runtime/gpu.h"
#include "base/error.h"
#include "base/memory.h"

enum { SETS_PER_POOL = 32, PARAMETER_RANGE_BYTES = 1 << 15, PACK_BYTES = 16 };
enum { MAX_PARAMETER_BYTES = 4 * MAX_PARAMETER_WORDS };

enum {
  WORK_STAGES = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
  WORK_WRITES = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
  WORK_READS = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT
};

struct DescriptorPool {
  VkDescriptorPool handle;
  int sets_used;
  DescriptorPool *next;
};

static void barrier(Gpu *gpu, Recording *recording, VkPipelineStageFlags stages,
                    VkAccessFlags access) {
  VkMemoryBarrier memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                            .srcAccessMask = WORK_WRITES,
                            .dstAccessMask = access};
  gpu->vk.vkCmdPipelineBarrier(recording->commands, WORK_STAGES, stages, 0, 1, &memory, 0, NULL, 0,
                               NULL);
}

static void admit(Gpu *gpu, Recording *recording, const BufferAccess *accesses, int count) {
  if (tracker_admit(&recording->tracker, accesses, count))
    barrier(gpu, recording, WORK_STAGES, WORK_READS | WORK_WRITES);
  recording->load.commands++;
}

static BufferAccess access_at(BufferPlace place, VkDeviceSize bytes, bool writes) {
  return (BufferAccess){place.block->serial, place.offset, place.offset + bytes, writes};
}

static tnp_status add_spare_recording(Gpu *gpu) {
  Recording *recording = heap_allocate(1, sizeof *recording);
  if (!recording)
    return TNP_OUT_OF_MEMORY;
  VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                      .commandPool = gpu->queue.command_pool,
                                      .commandBufferCount = 1};
  VkResult result = gpu->vk.vkAllocateCommandBuffers(gpu->handle, &info, &recording->commands);
  if (result == VK_SUCCESS)
    gpu->queue.spare_recordings = recording;
  else
    heap_free(recording);
  return gpu_check(gpu, result, "vkAllocateCommandBuffers");
}

tnp_status recording_begin(Gpu *gpu, bool reusable, Recording **recording) {
  if (!gpu->queue.spare_recordings)
    TRY(add_spare_recording(gpu));
  Recording *spare = gpu->queue.spare_recordings;
  VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                   .flags =
                                       reusable ? 0 : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  TRY(gpu_check(gpu, gpu->vk.vkBeginCommandBuffer(spare->commands, &info), "vkBeginCommandBuffer"));
  gpu->queue.spare_recordings = spare->next;
  /* The tracker knows nothing of earlier command buffers, so start with a barrier. */
  barrier(gpu, spare, WORK_STAGES, WORK_READS | WORK_WRITES);
  *recording = spare;
  return TNP_OK;
}

tnp_status recording_end(Gpu *gpu, Recording *recording) {
  barrier(gpu, recording, VK_PIPELINE_STAGE_HOST_BIT,
          VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
  return gpu_check(gpu, gpu->vk.vkEndCommandBuffer(recording->commands), "vkEndCommandBuffer");
}

void recording_recycle(Gpu *gpu, Recording *recording) {
  Queue *queue = &gpu->queue;
  gpu->vk.vkResetCommandBuffer(recording->commands, 0);
  while (recording->pools) {
    DescriptorPool *pool = recording->pools;
    recording->pools = pool->next;
    gpu->vk.vkResetDescriptorPool(gpu->handle, pool->handle, 0);
    *pool = (DescriptorPool){.handle = pool->handle, .next = queue->spare_pools};
    queue->spare_pools = pool;
  }
  while (recording->owned) {
    MemoryRange *range = recording->owned;
    recording->owned = range->next;
    range_give(gpu, range);
  }
  *recording = (Recording){.commands = recording->commands, .next = queue->spare_recordings};
  queue->spare_recordings = recording;
}

void recording_own(Recording *recording, MemoryRange *range) {
  range->next = recording->owned;
  recording->owned = range;
}

void record_copy(Gpu *gpu, Recording *recording, BufferPlace target, BufferPlace source,
                 VkDeviceSize bytes) {
  BufferAccess accesses[] = {access_at(target, bytes, true), access_at(source, bytes, false)};
  admit(gpu, recording, accesses, 2);
  VkBufferCopy region = {.srcOffset = source.offset, .dstOffset = target.offset, .size = bytes};
  gpu->vk.vkCmdCopyBuffer(recording->commands, source.block->buffer, target.block->buffer, 1,
                          &region);
}

void record_fill(Gpu *gpu, Recording *recording, BufferPlace target, VkDeviceSize bytes,
                 uint32_t word) {
  BufferAccess access = access_at(target, bytes, true);
  admit(gpu, recording, &access, 1);
  gpu->vk.vkCmdFillBuffer(recording->commands, target.block->buffer, target.offset, bytes, word);
}

static tnp_status add_spare_pool(Gpu *gpu) {
  DescriptorPool *pool = heap_allocate(1, sizeof *pool);
  if (!pool)
    return TNP_OUT_OF_MEMORY;
  VkDescriptorPoolSize sizes[] = {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, SETS_PER_POOL * MAX_OPERANDS},
                                  {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, SETS_PER_POOL}};
  VkDescriptorPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                     .maxSets = SETS_PER_POOL,
                                     .poolSizeCount = 2,
                                     .pPoolSizes = sizes};
  VkResult result = gpu->vk.vkCreateDescriptorPool(gpu->handle, &info, NULL, &pool->handle);
  if (result == VK_SUCCESS)
    gpu->queue.spare_pools = pool;
  else
    heap_free(pool);
  return gpu_check(gpu, result, "vkCreateDescriptorPool");
}

static tnp_status allocate_set(Gpu *gpu, Recording *recording, const PipelineLayout *layout,
                               VkDescriptorSet *set) {
  if (!recording->pools || recording->pools->sets_used == SETS_PER_POOL) {
    if (!gpu->queue.spare_pools)
      TRY(add_spare_pool(gpu));
    DescriptorPool *pool = gpu->queue.spare_pools;
    gpu->queue.spare_pools = pool->next;
    pool->next = recording->pools;
    recording->pools = pool;
  }
  recording->pools->sets_used++;
  VkDescriptorSetAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                      .descriptorPool = recording->pools->handle,
                                      .descriptorSetCount = 1,
                                      .pSetLayouts = &layout->set};
  TRY_VULKAN(gpu, vkAllocateDescriptorSets, &info, set);
  return TNP_OK;
}

/* The arrays of one dispatch. */
typedef struct Bound {
  VkDescriptorBufferInfo buffers[MAX_BINDINGS];
  BufferAccess accesses[MAX_BINDINGS];
} Bound;

static void bind_buffer(Bound *bound, int index, BufferPlace start, VkDeviceSize bytes,
                        bool writes) {
  bound->buffers[index] = (VkDescriptorBufferInfo){start.block->buffer, start.offset, bytes};
  bound->accesses[index] = access_at(start, bytes, writes);
}

static tnp_status make_set(Gpu *gpu, Recording *recording, const Bound *bound, int count,
                           VkDescriptorSet *set) {
  TRY(allocate_set(gpu, recording, &gpu->pipelines.layouts[count], set));
  const MemoryRange *range = recording->parameters;
  VkDescriptorBufferInfo parameters = {range->block->buffer, range->offset, MAX_PARAMETER_BYTES};
  VkWriteDescriptorSet writes[MAX_OPERANDS + 1];
  for (int i = 0; i <= count; i++)
    writes[i] = (VkWriteDescriptorSet){.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                       .dstSet = *set,
                                       .dstBinding = i < count ? (uint32_t)i : PARAMETER_BINDING,
                                       .descriptorCount = 1,
                                       .descriptorType =
                                           i < count ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
                                                     : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC,
                                       .pBufferInfo = i < count ? &bound->buffers[i] : &parameters};
  gpu->vk.vkUpdateDescriptorSets(gpu->handle, (uint32_t)count + 1, writes, 0, NULL);
  return TNP_OK;
}

static tnp_status dispatch(Gpu *gpu, Recording *recording, const GpuStep *step, const Bound *bound,
                           const uint32_t *parameters) {
  int descriptors = step->user_shader || !gpu->traits.addresses ? step->binding_count : 0;
  VkDescriptorSet set = descriptors == 0 ? recording->parameter_set : VK_NULL_HANDLE;
  if (!set)
    TRY(make_set(gpu, recording, bound, descriptors, &set));
  if (descriptors == 0)
    recording->parameter_set = set;

  admit(gpu, recording, bound->accesses, step->binding_count);
  VkCommandBuffer commands = recording->commands;
  VkPipelineLayout layout = gpu->pipelines.layouts[descriptors].pipeline;
  uint32_t offset = (uint32_t)((const char *)parameters - range_data(recording->parameters));
  gpu->vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, step->pipeline);
  gpu->vk.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 1,
                                  &offset);
  gpu->vk.vkCmdDispatch(commands, step->groups[0], step->groups[1], step->groups[2]);
  recording->load.work += step->work;
  return TNP_OK;
}

/* The parameter descriptor always covers MAX_PARAMETER_BYTES, so that much must be left in the
 * range. */
static tnp_status take_parameters(Gpu *gpu, Recording *recording, int word_count,
                                  uint32_t **parameters) {
  if (!recording->parameters ||
      recording->parameter_bytes + MAX_PARAMETER_BYTES > PARAMETER_RANGE_BYTES) {
    TRY(range_take(gpu, FOR_PARAMETERS, PARAMETER_RANGE_BYTES, &recording->parameters));
    recording_own(recording, recording->parameters);
    recording->parameter_bytes = 0;
    recording->parameter_set = VK_NULL_HANDLE;
  }
  *parameters = (uint32_t *)(range_data(recording->parameters) + recording->parameter_bytes);
  recording->parameter_bytes += round_up(4 * word_count, (int64_t)gpu->traits.alignment);
  return TNP_OK;
}

static BufferPlace resolve(const Gpu *gpu, const BufferBinding *binding, RunPlaces run) {
  uintptr_t address = binding->at.address;
  switch (binding->slot) {
  case SCRATCH_SLOT: return place_in(run.scratch, address);
  case FAULT_SLOT: return place_in(gpu->queue.fault, 0);
  case 0: return place_of(binding->at);
  default:
    return place_of(
        (Location){run.slots[binding->slot].buffer, run.slots[binding->slot].address + address});
  }
}

/* Writes an array's address and origin into the parameters, and returns the aligned start of the
 * bytes that the shader may access. */
static BufferPlace aim(const Gpu *gpu, const BufferBinding *binding, BufferPlace first,
                       uint32_t *parameters) {
  BufferPlace start = {first.block, (first.offset + binding->low) & ~(gpu->traits.alignment - 1)};
  if (binding->origin_word)
    parameters[binding->origin_word] =
        (uint32_t)((int64_t)(first.offset - start.offset) / binding->item_size);
  VkDeviceAddress address = first.block->address + (binding->origin_word ? start : first).offset;
  if (binding->address_word)
    memcpy(&parameters[binding->address_word], &address, sizeof address);
  return start;
}

void retarget_step(const Gpu *gpu, const GpuStep *step, RunPlaces run, uint32_t *parameters) {
  for (const BufferBinding *binding = step->bindings;
       binding < step->bindings + step->binding_count; binding++)
    if (binding->slot != 0)
      aim(gpu, binding, resolve(gpu, binding, run), parameters);
}

/* Each binding covers no more than its operand, so that validation layers see true hazards only. */
static tnp_status record_own_step(Gpu *gpu, Recording *recording, const GpuStep *step,
                                  const BufferPlace *places, uint32_t *parameters) {
  Bound bound;
  for (int i = 0; i < step->binding_count; i++) {
    const BufferBinding *binding = &step->bindings[i];
    BufferPlace start = aim(gpu, binding, places[i], parameters);
    int64_t lead = (int64_t)(places[i].offset - start.offset);
    bind_buffer(&bound, i, start, round_up(lead + binding->high, PACK_BYTES), binding->written);
  }
  return dispatch(gpu, recording, step, &bound, parameters);
}

/* A user's shader cannot be given offsets, so an array that is unaligned, or not whole words, goes
 * through a copy. Results start as zeros, in case it leaves some unwritten. */
static tnp_status record_user_step(Gpu *gpu, Recording *recording, const GpuStep *step,
                                   const BufferPlace *places, const uint32_t *parameters) {
  Bound bound;
  MemoryRange *copies[MAX_OPERANDS] = {0};
  for (int i = 0; i < step->binding_count; i++) {
    const BufferBinding *binding = &step->bindings[i];
    VkDeviceSize bytes = binding->high, padded = bytes ? round_up(binding->high, 4) : 4;
    BufferPlace start = places[i];
    if (bytes != padded || start.offset % gpu->traits.alignment != 0) {
      TRY(range_take(gpu, FOR_ARRAYS, padded, &copies[i]));
      recording_own(recording, copies[i]);
      start = place_in(copies[i], 0);
    }
    if (binding->written || bytes != padded)
      record_fill(gpu, recording, start, padded, 0);
    if (copies[i] && !binding->written && bytes > 0)
      record_copy(gpu, recording, start, places[i], bytes);
    bind_buffer(&bound, i, start, padded, binding->written);
  }
  TRY(dispatch(gpu, recording, step, &bound, parameters));
  for (int i = 0; i < step->binding_count; i++)
    if (copies[i] && step->bindings[i].written && step->bindings[i].high > 0)
      record_copy(gpu, recording, places[i], place_in(copies[i], 0), step->bindings[i].high);
  return TNP_OK;
}

tnp_status record_step(Gpu *gpu, Recording *recording, const StepList *list, int index,
                       RunPlaces run, uint32_t **parameters) {
  const GpuStep *step = &list->steps[index];
  const uint32_t *words = list->words + step->first_word;
  BufferPlace places[MAX_BINDINGS];
  for (int i = 0; i < step->binding_count; i++)
    places[i] = resolve(gpu, &step->bindings[i], run);
  TRY(take_parameters(gpu, recording, step->word_count, parameters));
  if (step->user_shader) {
    gpu->vk.vkCmdPushConstants(recording->commands,
                               gpu->pipelines.layouts[step->binding_count].pipeline,
                               VK_SHADER_STAGE_COMPUTE_BIT, 0, PUSH_CONSTANT_BYTES, words);
    return record_user_step(gpu, recording, step, places, *parameters);
  }
  memcpy(*parameters, words, (size_t)step->word_count * sizeof *words);
  return record_own_step(gpu, recording, step, places, *parameters);
}
