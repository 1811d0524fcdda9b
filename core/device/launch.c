/* Launching a kernel, on the CPU if its own device cannot run it. */
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/platform.h"
#include "device/device.h"

static atomic_bool soft_placement = true;
static _Thread_local char fallback_reason[160];
static _Thread_local bool fallback_pending;

void tnp_set_soft_placement(int allowed) { soft_placement = allowed != 0; }

const char *tnp_take_fallback(void) {
  bool pending = fallback_pending;
  fallback_pending = false;
  return pending ? fallback_reason : NULL;
}

tnp_status device_fall_back(const Device *device, const char *missing) {
  if (!soft_placement)
    return FAIL(TNP_INVALID,
                "%s lacks %s: run this on the CPU, or call tnp.set_soft_device_placement(true)",
                device->name, missing);
  (void)snprintf(fallback_reason, sizeof fallback_reason, "%s lacks %s", device->name, missing);
  fallback_pending = true;
  counter_add(TNP_CPU_FALLBACKS, 1);
  return TNP_OK;
}

/* A host copy of the bytes [begin, end) of a buffer. Operands in one buffer share one mirror, so
 * that writing one back cannot undo another. */
typedef struct Mirror {
  tnp_buffer *buffer;
  uintptr_t begin, end;
  bool written;
  char *host;
} Mirror;

typedef struct Mirrors {
  int count;
  Mirror list[MAX_OPERANDS];
  Mirror *of_operand[MAX_OPERANDS]; /* NULL for an operand without memory */
} Mirrors;

static void plan_mirrors(const Kernel *kernel, Mirrors *mirrors) {
  uint32_t written = kernel_writes(kernel), used = written | kernel_reads(kernel);
  for (int i = 0; i < kernel->operand_count; i++) {
    if (!(used >> i & 1))
      continue;
    Location at = kernel->operands[i].at;
    Mirror *mirror = mirrors->list;
    while (mirror < mirrors->list + mirrors->count && mirror->buffer != at.buffer)
      mirror++;
    if (mirror == mirrors->list + mirrors->count)
      mirrors->list[mirrors->count++] = (Mirror){.buffer = at.buffer, .begin = UINTPTR_MAX};

    int64_t low, high;
    kernel_operand_span(kernel, i, &low, &high);
    /* Starting on a cache line keeps operands of every type aligned. */
    uintptr_t begin = (at.address + (uintptr_t)low) / CACHE_LINE_BYTES * CACHE_LINE_BYTES;
    uintptr_t end = at.address + (uintptr_t)high;
    mirror->begin = begin < mirror->begin ? begin : mirror->begin;
    mirror->end = end > mirror->end ? end : mirror->end;
    mirror->written |= written >> i & 1;
    mirrors->of_operand[i] = mirror;
  }
}

static tnp_status copy_mirror(Device *device, const Mirror *mirror, bool to_host) {
  Location host = {NULL, (uintptr_t)mirror->host}, remote = {mirror->buffer, mirror->begin};
  size_t bytes = mirror->end - mirror->begin;
  return to_host ? device_copy(device_at(CPU), host, device, remote, bytes)
                 : device_copy(device, remote, device_at(CPU), host, bytes);
}

static tnp_status run_on_mirrors(Device *device, const Kernel *kernel, Mirrors *mirrors) {
  for (Mirror *mirror = mirrors->list; mirror < mirrors->list + mirrors->count; mirror++) {
    mirror->host = pool_take(mirror->end - mirror->begin);
    if (!mirror->host)
      return TNP_OUT_OF_MEMORY;
    TRY(copy_mirror(device, mirror, true));
  }

  Kernel on_host = *kernel;
  for (int i = 0; i < kernel->operand_count; i++) {
    const Mirror *mirror = mirrors->of_operand[i];
    Location *at = &on_host.operands[i].at;
    if (mirror)
      *at = (Location){NULL, (uintptr_t)mirror->host + (at->address - mirror->begin)};
  }
  TRY(device_launch(device_at(CPU), &on_host));

  for (int i = 0; i < mirrors->count; i++)
    if (mirrors->list[i].written)
      TRY(copy_mirror(device, &mirrors->list[i], false));
  return TNP_OK;
}

static tnp_status launch_on_cpu_instead(Device *device, const Kernel *kernel) {
  Mirrors mirrors = {0};
  plan_mirrors(kernel, &mirrors);
  tnp_status status = run_on_mirrors(device, kernel, &mirrors);
  for (int i = 0; i < mirrors.count; i++)
    pool_give(mirrors.list[i].host, mirrors.list[i].end - mirrors.list[i].begin);
  return status;
}

tnp_status device_launch(Device *device, const Kernel *kernel) {
  if (device->index == CPU && kernel->family == FAMILY_SHADER)
    return FAIL(TNP_INVALID, "a shader runs only on a GPU");
  const char *missing = device->index == CPU ? NULL : device->backend->lacks(device, kernel);
  if (!missing)
    return device->backend->launch(device, kernel);
  if (kernel->family == FAMILY_SHADER)
    return FAIL(TNP_INVALID, "%s lacks %s, which the shader needs", device->name, missing);
  TRY(device_fall_back(device, missing));
  return launch_on_cpu_instead(device, kernel);
}
