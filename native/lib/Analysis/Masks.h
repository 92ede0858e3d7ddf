#ifndef TRITON_RISCV_ANALYSIS_MASKS_H
#define TRITON_RISCV_ANALYSIS_MASKS_H

#include "Analysis/Strides.h"

namespace mlir::trv {

using Conditions = llvm::SmallSetVector<Value, 4>;

/// The conditions that must all hold for `condition` to.
Conditions conjunctsOf(Value condition);

/// A comparison that orders a value that varies in a loop against one that does not.
struct Comparison {
  Value counter, bound;
  bool isSigned, strict;
  /// It holds for counters below the bound, not above.
  bool below;
};
std::optional<Comparison> asComparison(Value condition, StrideAnalysis &analysis);

/// Whether `mask` holds in an iteration of the analysis's loop only if it held in all before.
bool isPrefixMask(Value mask, StrideAnalysis &analysis);

/// Whether the address of `access`, wherever it touches memory, is that of the loop's first
/// iteration plus a multiple of one stride. An offset that is only assumed not to overflow will do
/// if no iteration before an active one is masked off, as such a lane may hold anything.
bool hasEvenAddresses(Operation *access, StrideAnalysis &analysis);

} // namespace mlir::trv

#endif
