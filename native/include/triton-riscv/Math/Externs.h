#ifndef TRITON_RISCV_MATH_EXTERNS_H
#define TRITON_RISCV_MATH_EXTERNS_H

#include "mlir/IR/Builders.h"

namespace mlir::trv {

/// Builds scalar code for the libdevice function `symbol`, such as `__nv_expf`. Returns null, and
/// builds nothing, if the symbol is unknown or the types are not its own.
///
/// The code is arith, math and LLVM operations. The insertion point must be inside a module, to
/// which an `llvm.func` may be added, so the calling pass must run on the module.
Value buildExternCall(OpBuilder &builder, Location loc, StringRef symbol, Type result,
                      ValueRange scalars);

} // namespace mlir::trv

#endif
