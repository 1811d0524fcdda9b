/* Allocating arrays, and moving bytes between them and the host. */
#ifndef TNP_VULKAN_TRANSFER_H
#define TNP_VULKAN_TRANSFER_H

#include "vulkan/recording.h"

tnp_status gpu_allocate(Gpu *gpu, size_t bytes, Range **range);
tnp_status gpu_upload(Gpu *gpu, Place target, const char *source, size_t bytes);
tnp_status gpu_download(Gpu *gpu, char *target, Place source, size_t bytes);

#endif
