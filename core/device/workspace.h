/* Scratch memory that a program needs only while it runs. All programs share it, so many programs
 * take no more than the largest. A single thread gets the same buffer each time, which lets a GPU
 * replay its recorded commands. */
#ifndef TNP_DEVICE_WORKSPACE_H
#define TNP_DEVICE_WORKSPACE_H

#include "device/buffer.h"

/* Lends at least this many bytes. They may be returned while work on them is still queued. */
tnp_status workspace_borrow(int device, size_t bytes, tnp_buffer **buffer);
void workspace_return(tnp_buffer *buffer);

/* Frees the idle buffers of exactly this size. Called when a program that needed that size is
 * freed. */
void workspace_forget(int device, size_t bytes);

/* Frees all the idle buffers. */
void workspace_trim(int device);

#endif
