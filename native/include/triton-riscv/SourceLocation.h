#ifndef TRITON_RISCV_SOURCELOCATION_H
#define TRITON_RISCV_SOURCELOCATION_H

#include "mlir/IR/Location.h"

namespace mlir::trv {

/// The line to show a kernel's author: the innermost one outside Triton's library and ours, so
/// that a `tl.sum` counts where it was called. Null if the location names no file.
FileLineColLoc findSourceLine(Location loc);

} // namespace mlir::trv

#endif
