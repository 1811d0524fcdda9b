#include "backends/vulkan/runtime/transfer.h"

#include <string.h>

#include "backends/vulkan/runtime/gpu.h"
#include "backends/vulkan/runtime/options.h"
#include "base/error.h"

enum { UPLOAD_CHUNK = 1 << 21, DOWNLOAD_CHUNK = 1 << 24 };

/* NaN in every float type. */
static const uint32_t POISON = 0xFFFFFFFF;

tnp_status gpu_allocate(Gpu *gpu, size_t bytes, MemoryRange **range) {
  TRY(range_take_reclaiming(gpu, FOR_ARRAYS, bytes, range));
  if (!debug_options.poison)
    return TNP_OK;
  Recording *recording;
  tnp_status status = queue_recording(gpu, &recording);
  if (status == TNP_OK)
    record_fill(gpu, recording, place_in(*range, 0), (*range)->size, POISON);
  else
    range_give(gpu, *range);
  return status;
}

static tnp_status upload_chunk(Gpu *gpu, BufferPlace target, const char *source, size_t bytes) {
  MemoryRange *staging;
  TRY(range_take_reclaiming(gpu, FOR_UPLOADS, bytes, &staging));
  Recording *recording;
  tnp_status status = queue_recording(gpu, &recording);
  if (status != TNP_OK) {
    range_give(gpu, staging);
    return status;
  }
  memcpy(range_data(staging), source, bytes);
  recording_own(recording, staging);
  recording->load.staged_bytes += bytes;
  record_copy(gpu, recording, target, place_in(staging, 0), bytes);
  return queue_submit_if_full(gpu, LONG_BATCH);
}

tnp_status gpu_upload(Gpu *gpu, BufferPlace target, const char *source, size_t bytes) {
  if (target.block->mapped && queue_is_idle(gpu)) {
    memcpy(target.block->mapped + target.offset, source, bytes);
    return TNP_OK;
  }
  for (size_t done = 0; done < bytes; done += UPLOAD_CHUNK) {
    size_t chunk = bytes - done < UPLOAD_CHUNK ? bytes - done : UPLOAD_CHUNK;
    TRY(upload_chunk(gpu, (BufferPlace){target.block, target.offset + done}, source + done, chunk));
  }
  return TNP_OK;
}

static tnp_status download_through(Gpu *gpu, const MemoryRange *staging, char *target,
                                   BufferPlace source, size_t bytes) {
  for (size_t done = 0; done < bytes; done += staging->size) {
    size_t chunk = bytes - done < staging->size ? bytes - done : staging->size;
    Recording *recording;
    TRY(queue_recording(gpu, &recording));
    record_copy(gpu, recording, place_in(staging, 0),
                (BufferPlace){source.block, source.offset + done}, chunk);
    TRY(queue_wait(gpu));
    TRY(queue_report_fault(gpu));
    TRY(range_invalidate(gpu, staging));
    memcpy(target + done, range_data(staging), chunk);
  }
  return TNP_OK;
}

tnp_status gpu_download(Gpu *gpu, char *target, BufferPlace source, size_t bytes) {
  if (source.block->mapped) {
    TRY(queue_wait(gpu));
    TRY(queue_report_fault(gpu));
    memcpy(target, source.block->mapped + source.offset, bytes);
    return TNP_OK;
  }
  MemoryRange *staging;
  TRY(range_take_reclaiming(gpu, FOR_DOWNLOADS, bytes < DOWNLOAD_CHUNK ? bytes : DOWNLOAD_CHUNK,
                            &staging));
  tnp_status status = download_through(gpu, staging, target, source, bytes);
  range_give(gpu, staging);
  return status;
}
