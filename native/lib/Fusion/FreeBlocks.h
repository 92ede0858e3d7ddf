#ifndef TRITON_RISCV_FUSION_FREEBLOCKS_H
#define TRITON_RISCV_FUSION_FREEBLOCKS_H

#include "Analysis/Operations.h"

namespace mlir::trv {

/// The blocks of index arithmetic. These are always recomputed, so that addresses and masks stay
/// open to analysis: most turn into pointer steps and trip counts.
DenseSet<Value> findFreeBlocks(func::FuncOp kernel);

} // namespace mlir::trv

#endif
