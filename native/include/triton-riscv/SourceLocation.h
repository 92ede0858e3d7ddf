#ifndef TRITON_RISCV_SOURCELOCATION_H
#define TRITON_RISCV_SOURCELOCATION_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Location.h"

namespace mlir::trv {

/// The line to show a kernel's author: the innermost one outside Triton's library and ours, so
/// that a `tl.sum` counts where it was called. Null if the location names no file.
FileLineColLoc findSourceLine(Location loc);

/// Each shortened path, and what it was.
using FullPaths = DenseMap<StringAttr, StringAttr>;

/// Names each source file by its path from the first of `folders` that holds it, so that the code
/// does not depend on where a project is.
FullPaths shortenSourcePaths(Operation *root, ArrayRef<std::string> folders);

} // namespace mlir::trv

#endif
