/* The list of devices, and operations that involve several of them. */
#include "device/device.h"

#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "device/workspace.h"

/* An entry is written once, before `registered` is raised to include it, so readers need no
 * lock. */
static Device *devices[MAX_DEVICES];
static atomic_int registered;

/* There is only one writer at a time: devices register when the library loads, or during discovery,
 * which runs once. */
tnp_status device_register(Device *device) {
  int index = registered;
  if (index == MAX_DEVICES)
    return FAIL(TNP_INVALID, "there are more than %d devices", MAX_DEVICES);
  device->index = index;
  devices[index] = device;
  registered = index + 1;
  return TNP_OK;
}

int device_count(void) { return registered; }

Device *device_at(int index) { return index >= 0 && index < registered ? devices[index] : NULL; }

const char *tnp_device_name(int device) { return device_at(device) ? devices[device]->name : ""; }
const char *tnp_device_type(int device) { return device_at(device) ? devices[device]->type : ""; }

int tnp_device_computes_in(int device, int dtype) {
  Kernel doubling = {.family = FAMILY_MAP,
                     .code = OP_ADD,
                     .ndim = 1,
                     .shape = {1},
                     .operand_count = 2,
                     .operands = {{.dtype = dtype}, {.dtype = dtype}},
                     .instruction_count = 3,
                     .instructions = {{.code = OP_LOAD, .dtype = dtype, .operand = 1},
                                      {.code = OP_ADD, .dtype = dtype},
                                      {.code = OP_STORE, .dtype = dtype, .inputs = {1}}}};
  return device_at(device) && !devices[device]->backend->lacks(devices[device], &doubling);
}

tnp_status tnp_synchronize(void) {
  /* One device's failure is no reason to leave the others running. */
  tnp_status outcome = TNP_OK;
  for (int i = 0; i < registered; i++) {
    tnp_status status = devices[i]->backend->synchronize(devices[i]);
    if (status != TNP_OK)
      outcome = status;
  }
  return outcome;
}

void tnp_trim_pools(void) {
  for (int i = 0; i < registered; i++) {
    workspace_trim(i);
    devices[i]->backend->trim(devices[i]);
  }
  pool_trim();
}

/* Copies with a kernel, which is only queued. A copy through the host would have to wait for the
 * device. */
static tnp_status copy_within(Device *device, Location target, Location source, size_t bytes) {
  tnp_dtype unit = (target.address | source.address | bytes) % 4 == 0 ? TNP_UINT32 : TNP_UINT8;
  Kernel copy = {.family = FAMILY_MAP,
                 .code = OP_CAST,
                 .ndim = 1,
                 .shape = {(int64_t)(bytes / type_info[unit].size)},
                 .operand_count = 2,
                 .operands = {{.at = target, .dtype = unit, .strides = {1}},
                              {.at = source, .dtype = unit, .strides = {1}}},
                 .instruction_count = 2,
                 .instructions = {{.code = OP_LOAD, .dtype = unit, .operand = 1},
                                  {.code = OP_STORE, .dtype = unit, .operand = 0}}};
  return device_launch(device, &copy);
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
  if (to->index == CPU && from->index == CPU) {
    memmove((void *)target.address, (const void *)source.address, bytes);
    return TNP_OK;
  }
  if (to == from)
    return copy_within(to, target, source, bytes);
  counter_add(TNP_TRANSFERS, 1);
  if (from->index == CPU)
    return to->backend->upload(to, target, (const void *)source.address, bytes);
  if (to->index == CPU)
    return from->backend->download(from, (void *)target.address, source, bytes);
  return copy_through_host(to, target, from, source, bytes);
}
