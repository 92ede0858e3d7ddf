// Formulas for which RVV has a shorter way that LLVM does not find. They only read the IR.
#ifndef TRITON_RISCV_VECTORIZE_IDIOMS_H
#define TRITON_RISCV_VECTORIZE_IDIOMS_H

#include "Analysis/Operations.h"

namespace mlir::trv {

/// If `op` ends the rounding of an f32 to the bits of a bf16, as trv-lower-narrow-floats spells it,
/// the bits of that f32. `op` is the choice between the rounded bits and those of a NaN.
Value roundedToBfloat(Operation *op);

/// The sum, difference or product behind such `bits`, if it is only rounded. RISC-V's arithmetic
/// gives one NaN only, which needs no care.
Operation *arithmeticBehind(Value bits);

/// The two bytes of which `op` is the 16-bit product, or none. LLVM misses that once one factor's
/// extension has left the loop.
SmallVector<Value> byteFactors(Operation *op);

/// If `op` converts a rounded f32 to an integer of up to 32 bits, the f32 before its rounding.
Value roundedToInteger(Operation *op);

} // namespace mlir::trv

#endif
