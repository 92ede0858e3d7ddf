// The clean-ups that several passes need.
#ifndef TRITON_RISCV_REWRITING_SIMPLIFY_H
#define TRITON_RISCV_REWRITING_SIMPLIFY_H

#include "Analysis/Operations.h"

namespace mlir::trv {

/// Moves the computation of `value` in front of `scope`, if it is invariant there.
bool hoistValue(Value value, Operation *scope);
/// Moves invariant operations out of block loops. Loads move only with `loads`, which is safe as
/// long as no mask has become a trip count.
void hoistInvariants(func::FuncOp kernel, bool loads);
/// The same for one loop.
void hoistInvariants(LoopOp loop, bool loads);
/// Folds, merges equal operations and drops dead ones. It keeps loops as they are.
void simplify(func::FuncOp kernel);

} // namespace mlir::trv

#endif
