/* What the writers of the formats ask of an output. */
#ifndef TNP_IO_OUTPUT_H
#define TNP_IO_OUTPUT_H

#include <stdbool.h>

#include "binding/files.h"

/* How many bytes have reached the file. */
uint64_t output_position(const tnp_output *output);

/* Overwrites bytes written earlier. */
tnp_status output_patch(tnp_output *output, uint64_t position, const void *bytes, size_t count);

/* What is written between these two is counted, summed and, if asked, deflated. */
tnp_status output_begin_member(tnp_output *output, bool compress);
tnp_status output_end_member(tnp_output *output, uint64_t *size, uint32_t *crc);

/* Writes the elements in C order. */
tnp_status output_write_values(tnp_output *output, const tnp_array *array);

#endif
