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
/// The element of a block of shape `from` at each position of its reshape to `to`.
SmallVector<AffineExpr> reshapedIndices(MLIRContext *context, ArrayRef<int64_t> from,
                                        ArrayRef<int64_t> to);

/// Whether a block has many axes, none longer than two. `tl.sort` and `tl.topk` work on such
/// blocks.
bool isHypercube(ArrayRef<int64_t> shape);
/// The axes of a block in the order in which to store them, outermost first. A sorting network
/// exchanges elements along a hypercube's first axes least often, or never, so those go last.
SmallVector<unsigned> storageOrder(ArrayRef<int64_t> shape);

} // namespace mlir::trv

#endif
