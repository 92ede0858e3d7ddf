// The rewrites of trv-prepare-blocks. Each replaces its operation if it applies.
#ifndef TRITON_RISCV_BLOCKS_REDUCTIONS_H
#define TRITON_RISCV_BLOCKS_REDUCTIONS_H

#include "Builder/Builder.h"
#include "Target/CostModel.h"

namespace mlir::trv {

/// A reduction that finds an extreme and its first position becomes two plain reductions.
LogicalResult splitExtremeFromIndex(ReduceOp op);

/// `for { acc = max(acc, term) }; max(acc)` becomes `for { all = max(all, max(term)) }` if the rows
/// are long: a row then costs one reduction across the lanes, instead of a load and a store for
/// every strip.
void reduceInsideLoop(linalg::ReduceOp reduce, const CostModel &cpu);

/// A reduction along an axis of two elements becomes an operation on the two halves.
LogicalResult combinePairs(linalg::ReduceOp reduce);

/// A reshape into or out of a hypercube, or one that interleaves pairs, goes through a buffer. Each
/// nest then has the shape of the blocks that it reads, and takes no index apart.
void reshapeInMemory(linalg::GenericOp op);

} // namespace mlir::trv

#endif
