/* Allocating arrays, and moving bytes between them and the host. */
#ifndef TNP_VULKAN_RUNTIME_TRANSFER_H
#define TNP_VULKAN_RUNTIME_TRANSFER_H

#include "backends/vulkan/runtime/recording.h"

tnp_status gpu_allocate(Gpu *gpu, size_t bytes, MemoryRange **range);
tnp_status gpu_upload(Gpu *gpu, BufferPlace target, const char *source, size_t bytes);
tnp_status gpu_download(Gpu *gpu, char *target, BufferPlace source, size_t bytes);

#endif
