// Strength reduction for block loops. LLVM's own is turned off: it takes most of the compile time
// of a deep nest, and gives every loop a counter beside its pointers.
#ifndef TRITON_RISCV_TRANSFORMS_POINTERS_H
#define TRITON_RISCV_TRANSFORMS_POINTERS_H

#include "Analysis/Strides.h"

namespace mlir::trv {

/// The linear addresses of a loop, or parts of them, as values that the loop carries and steps.
class Pointers {
public:
  Pointers(scf::ForOp loop, LinearAnalysis &analysis);

  size_t size() const { return pointers.size(); }
  /// The index, then each pointer, at `index`. This is the state that the others take.
  Builder::Values at(Builder &b, Value index) const;
  Builder::Values advance(Builder &b, ValueRange state, Value steps) const;
  /// Reports each value of the loop's body that `state` stands for.
  void bind(Builder &b, ValueRange state, function_ref<void(Value, Value)> report) const;
  /// The place in the state of a value that is sure to change, and so can end the loop.
  unsigned watched() const;

private:
  struct Pointer {
    Value start, stride;
    /// With their distances from the pointer, which fit in an instruction.
    SmallVector<std::pair<Value, int64_t>> members;
  };

  Value index;
  SmallVector<Pointer> pointers;
};

/// Rewrites a scalar block loop to step its pointers, and to end when one reaches its goal.
void stepPointers(scf::ForOp loop);

} // namespace mlir::trv

#endif
