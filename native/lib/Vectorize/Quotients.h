#ifndef TRITON_RISCV_VECTORIZE_QUOTIENTS_H
#define TRITON_RISCV_VECTORIZE_QUOTIENTS_H

#include "triton-riscv/Dialect/Trv/Ops.h"

namespace mlir::trv {

/// Where all lanes of `loop` divide an f32 by one value, gets the same quotients from its
/// reciprocal.
void divideByReciprocals(LoopOp loop);

} // namespace mlir::trv

#endif
