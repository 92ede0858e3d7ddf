// The ways to compute a `trv.dot`. Each builds its loops in front of the dot.
#ifndef TRITON_RISCV_DOT_STRATEGIES_H
#define TRITON_RISCV_DOT_STRATEGIES_H

#include "Builder/Builder.h"
#include "Target/CostModel.h"

namespace mlir::trv {

/// Keeps a tile of the result in registers, and adds to it the product of a column of the left
/// factor and a row of the right one. Vectors run along the result's rows.
void emitOuterProducts(DotOp dot, const CostModel &cpu);

} // namespace mlir::trv

#endif
