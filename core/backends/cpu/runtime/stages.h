/* Running kernels: one at once, or several as a plan that was decoded beforehand. */
#ifndef TNP_CPU_RUNTIME_STAGES_H
#define TNP_CPU_RUNTIME_STAGES_H

#include "device/device.h"

tnp_status cpu_launch(Device *device, const Kernel *kernel);
tnp_status cpu_prepare(Device *device, const Kernel *kernels, int count, void **plan);
tnp_status cpu_run(Device *device, void *plan, const Location *slots);
void cpu_discard(Device *device, void *plan);

#endif
