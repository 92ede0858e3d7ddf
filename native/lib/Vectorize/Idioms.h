// Formulas for which RVV has a shorter way that LLVM does not find. They only read the IR.
#ifndef TRITON_RISCV_VECTORIZE_IDIOMS_H
#define TRITON_RISCV_VECTORIZE_IDIOMS_H

#include "Analysis/Operations.h"

namespace mlir::trv {

/// The sum, difference or product whose only use is `rounding`, or null. RISC-V's arithmetic gives
/// one NaN only, which needs no care.
Operation *arithmeticBehind(RoundToBfloatOp rounding);

/// The two bytes of which `op` is the 16-bit product, or none. LLVM misses that once one factor's
/// extension has left the loop.
SmallVector<Value> byteFactors(Operation *op);

/// If `op` converts a rounded f32 to an integer of up to 32 bits, the f32 before its rounding.
Value roundedToInteger(Operation *op);

} // namespace mlir::trv

#endif
