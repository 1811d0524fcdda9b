/* Memory that a program needs only while it runs. All programs share it, so a hundred of them take
 * no more than the largest. A thread that runs alone is lent the same buffer each time, which lets
 * a GPU replay what it has recorded. */
#ifndef TNP_DEVICE_WORKSPACE_H
#define TNP_DEVICE_WORKSPACE_H

#include "device/buffer.h"

/* Lends at least this many bytes. Work that is queued on them need not finish before the return. */
tnp_status workspace_borrow(int device, size_t bytes, tnp_buffer **buffer);
void workspace_return(tnp_buffer *buffer);

/* Frees the idle buffers that were made for a borrower of this size, which has gone. */
void workspace_forget(int device, size_t bytes);

/* Frees all the idle buffers. */
void workspace_trim(int device);

#endif
