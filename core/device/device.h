/* The table that every back end fills in, and the list of devices. */
#ifndef TNP_DEVICE_DEVICE_H
#define TNP_DEVICE_DEVICE_H

#include <stdbool.h>

#include "device/buffer.h"
#include "ir/kernel.h"

enum { CPU = 0, MAX_DEVICES = 255 };

typedef struct Device Device;

/* Any thread may call these. Work may be queued, but must behave as if run in order. */
typedef struct Backend {
  /* Sets the buffer's `base` and `handle` for its `bytes`, which are more than 0. */
  tnp_status (*allocate)(Device *device, tnp_buffer *buffer);
  void (*release)(Device *device, tnp_buffer *buffer);
  void (*trim)(Device *device);

  /* The caller may reuse the host memory as soon as these return. */
  tnp_status (*upload)(Device *device, Location target, const void *source, size_t bytes);
  tnp_status (*download)(Device *device, void *target, Location source, size_t bytes);

  /* What the device would need to run the kernel, such as "float64", or NULL if it can. */
  const char *(*lacks)(Device *device, const Kernel *kernel);
  tnp_status (*launch)(Device *device, const Kernel *kernel);

  /* A plan is a sequence of kernels prepared to run many times, with different slots. The kernels
   * outlive it. Operands in different slots do not overlap if either is written, and the same holds
   * between a slot and the operands without one. `run` allocates nothing once warm. */
  tnp_status (*prepare)(Device *device, const Kernel *kernels, int count, void **plan);
  tnp_status (*run)(Device *device, void *plan, const Location *slots);
  void (*discard)(Device *device, void *plan);

  /* Runs a plan, waits for it, and gives the time that the device spent on it. May be NULL, and
   * then a profile reads the host's clock around `run` and `synchronize`. */
  tnp_status (*time)(Device *device, void *plan, const Location *slots, int64_t *nanoseconds);

  /* Starts what is queued, without waiting. A program calls it once, as it ends. */
  tnp_status (*flush)(Device *device);
  tnp_status (*synchronize)(Device *device);
} Backend;

struct Device {
  const Backend *backend;
  void *state;
  int index;       /* set by device_register */
  bool interprets; /* no code generator: each instruction is a pass over scratch memory */
  char name[64];
  char type[8];
  char description[256];
};

/* The registry keeps the pointer for good. The first device registered must be the CPU. */
tnp_status device_register(Device *device);
int device_count(void);
Device *device_at(int index); /* NULL if there is none */

/* Records a fallback to the CPU because the device lacks `missing`. Fails if soft placement is
 * off. */
tnp_status device_fall_back(const Device *device, const char *missing);

/* Launches a kernel without slots, on the CPU if the device lacks something and that is allowed. */
tnp_status device_launch(Device *device, const Kernel *kernel);

/* Copies bytes between any two devices, and counts a transfer if they differ. */
tnp_status device_copy(Device *to, Location target, Device *from, Location source, size_t bytes);

#endif
