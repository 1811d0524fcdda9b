/* The list of devices, and what involves more than one of them. */
#include "device.h"

#include <stdio.h>
#include <string.h>

#include "array.h"
#include "error.h"
#include "memory.h"
#include "platform.h"

static Device cpu = {.backend = &cpu_backend, .name = "CPU:0", .type = "CPU"};

/* An entry is written before the count that covers it, and never again. */
static Device *devices[MAX_DEVICES] = {&cpu};
static atomic_int device_count = 1;

__attribute__((constructor)) static void outlive_lua_states(void) { pin_library(); }

/* Only discovery registers devices, and it runs once, so there is one writer. */
tnp_status device_register(Device *device) {
  int index = device_count;
  if (index == MAX_DEVICES)
    return FAIL(TNP_INVALID, "there are more than %d devices", MAX_DEVICES);
  device->index = index;
  devices[index] = device;
  device_count = index + 1;
  return TNP_OK;
}

Device *device_at(int index) { return index >= 0 && index < device_count ? devices[index] : NULL; }

int tnp_discover_devices(void) {
#ifdef TNP_WITH_VULKAN
  static Once discovered = ONCE_INITIAL;
  run_once(&discovered, vulkan_discover);
#endif
  return device_count;
}

const char *tnp_device_name(int device) { return device_at(device) ? devices[device]->name : ""; }
const char *tnp_device_type(int device) { return device_at(device) ? devices[device]->type : ""; }

static void describe_cpu(void) { cpu_describe(cpu.description, sizeof cpu.description); }

const char *tnp_device_description(int device) {
  static Once described = ONCE_INITIAL;
  run_once(&described, describe_cpu);
  return device_at(device) ? devices[device]->description : "";
}

tnp_status tnp_synchronize(void) {
  /* One device's failure is no reason to leave the others running. */
  tnp_status outcome = TNP_OK;
  for (int i = 0; i < device_count; i++) {
    tnp_status status = devices[i]->backend->synchronize(devices[i]);
    if (status != TNP_OK)
      outcome = status;
  }
  return outcome;
}

void tnp_trim_pools(void) {
  for (int i = 0; i < device_count; i++)
    devices[i]->backend->trim(devices[i]);
  pool_trim();
}

/* A kernel keeps the copy in the device's queue, where a trip through the host would wait. */
static tnp_status copy_within(Device *device, Location target, Location source, size_t bytes) {
  tnp_dtype unit = (target.address | source.address | bytes) % 4 == 0 ? TNP_UINT32 : TNP_UINT8;
  int64_t length = (int64_t)(bytes / dtype_sizes[unit]);
  tnp_array to, from;
  TRY(tnp_describe(&to, device->index, unit, 1, &length));
  from = to;
  to.buffer = target.buffer;
  to.address = target.address;
  from.buffer = source.buffer;
  from.address = source.address;
  Launcher launcher = launcher_for(device->index);
  return lower_copy(&to, &from, &launcher.emitter);
}

static tnp_status copy_through_host(Device *to, Location target, Device *from, Location source,
                                    size_t bytes) {
  void *staging = pool_take(bytes);
  if (!staging)
    return TNP_OUT_OF_MEMORY;
  tnp_status status = from->backend->download(from, staging, source, bytes);
  if (status == TNP_OK)
    status = to->backend->upload(to, target, staging, bytes);
  pool_give(staging, bytes);
  return status;
}

tnp_status device_copy(Device *to, Location target, Device *from, Location source, size_t bytes) {
  if (bytes == 0)
    return TNP_OK;
  if (to == &cpu && from == &cpu) {
    memmove((void *)target.address, (const void *)source.address, bytes);
    return TNP_OK;
  }
  if (to == from)
    return copy_within(to, target, source, bytes);
  counter_add(TNP_TRANSFERS, 1);
  if (from == &cpu)
    return to->backend->upload(to, target, (const void *)source.address, bytes);
  if (to == &cpu)
    return from->backend->download(from, (void *)target.address, source, bytes);
  return copy_through_host(to, target, from, source, bytes);
}
