#include "backends/cpu/loops/fault.h"

#include "base/error.h"
#include "base/platform.h"

void fault_report(Fault *fault, const Instruction *cause, int64_t position) {
  while (atomic_exchange(&fault->is_locked, true))
    thread_yield();
  if (!fault->cause || cause < fault->cause ||
      (cause == fault->cause && position < fault->position)) {
    fault->cause = cause;
    fault->position = position;
  }
  atomic_store(&fault->is_locked, false);
}

tnp_status fault_raise(const Fault *fault) {
  const Kernel *kernel = fault->kernel;
  if (fault->cause->code == OP_CHECK)
    return fail_check(fault->cause->message);
  return fail_position(kernel->label, fault->position,
                       kernel->operands[fault->cause->operand].extent);
}
