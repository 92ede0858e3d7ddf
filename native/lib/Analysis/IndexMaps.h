// Which element of a block a position in a loop nest reads.
#ifndef TRITON_RISCV_ANALYSIS_INDEXMAPS_H
#define TRITON_RISCV_ANALYSIS_INDEXMAPS_H

#include "mlir/IR/AffineMap.h"

namespace mlir::trv {

/// `outer` after `inner`, simplified with the help of the extents of `inner`'s dimensions.
AffineMap composeIndices(AffineMap outer, AffineMap inner, ArrayRef<int64_t> extents);
AffineMap ownIndices(MLIRContext *context, ArrayRef<int64_t> extents);
/// The position of an element in a row-major block.
AffineExpr flatIndex(AffineMap indices, ArrayRef<int64_t> shape);

} // namespace mlir::trv

#endif
