/* Asks a device whether it has a kernel for a composite, by lowering the composite for it. */
#include "binding/composites.h"
#include "device/device.h"
#include "lower/lower.h"

typedef struct Inquiry {
  Emitter emitter;
  Device *device;
  bool has_kernel;
} Inquiry;

static tnp_status ask_device(Emitter *emitter, Kernel *kernel) {
  Inquiry *inquiry = (Inquiry *)emitter;
  inquiry->has_kernel = !inquiry->device->backend->lacks(inquiry->device, kernel);
  return TNP_OK;
}

static bool any_is_empty(const tnp_array *const *arrays, int count) {
  for (int i = 0; i < count; i++)
    if (arrays[i]->size == 0)
      return true;
  return false;
}

int tnp_has_kernel(const tnp_operation *operation, const tnp_array *const *operands,
                   int operand_count, const tnp_array *const *results, int result_count) {
  Inquiry inquiry = {{ask_device}, device_at(operation->device), false};
  if (inquiry.device && !any_is_empty(operands, operand_count) &&
      !any_is_empty(results, result_count))
    lower_described(operation, operands, operand_count, results, result_count, &inquiry.emitter);
  return inquiry.has_kernel;
}
