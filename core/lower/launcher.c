#include "device/device.h"
#include "lower/lower.h"

static tnp_status launch_now(Emitter *emitter, Kernel *kernel) {
  int device = ((Launcher *)emitter)->device;
  if (device == CPU)
    kernel->label[0] = '\0'; /* its errors are raised by the call itself */
  kernel_merge_axes(kernel);
  return device_launch(device_at(device), kernel);
}

Launcher launcher_for(int device) { return (Launcher){{launch_now}, device}; }
