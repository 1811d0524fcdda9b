/* Helpers for the writers of .npy, .npz and safetensors files. */
#ifndef TNP_IO_OUTPUT_H
#define TNP_IO_OUTPUT_H

#include <stdio.h>

#include "binding/files.h"

/* The file of a new output that is not gzipped, with a buffer for many small writes. */
FILE *output_buffered_file(tnp_output *output);

/* An array's elements in C order, on the CPU: its own, or a copy's. */
typedef struct HostValues {
  const char *bytes;
  size_t size;
  tnp_array copy;
} HostValues;

tnp_status host_values_take(const tnp_array *array, HostValues *values);
void host_values_release(HostValues *values);

tnp_status output_write_values(tnp_output *output, const tnp_array *array);

#endif
