// Conditions that hold for the first iterations of a loop, as counts of those iterations.
#ifndef TRITON_RISCV_REWRITING_PREFIXES_H
#define TRITON_RISCV_REWRITING_PREFIXES_H

#include "Analysis/Masks.h"
#include "Rewriting/LinearTerms.h"

namespace mlir::trv {

/// A condition holds for the first `count` iterations, and for none from `limit` on. Both are built
/// in front of the loop.
struct Prefix {
  Value count, limit;
  bool isExact() const { return count == limit; }
};
std::optional<Prefix> prefixOf(Value condition, LinearTerms &terms);

/// Whether `count` is plainly no more than `bound`, as unsigned numbers.
bool isAtMost(Value count, Value bound);

/// The conjuncts of the masks of all loads and stores in `scope`.
Conditions maskConditions(Operation *scope);
/// Lets `restate` replace each condition that something in `loop` acts on.
void restateConditions(LoopOp loop, function_ref<Value(Builder &, Conditions)> restate);
/// Takes conditions that are known to hold throughout `loop` out of all that it acts on.
void assumeConditions(LoopOp loop, const Conditions &holding);
/// Takes those conditions out of masks that the bounds of the loops around them imply. No load may
/// leave a loop afterwards.
void dropCoveredMasks(func::FuncOp kernel);

} // namespace mlir::trv

#endif
