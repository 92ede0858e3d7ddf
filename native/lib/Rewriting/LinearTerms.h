// Builds the starts and strides that StrideAnalysis proves to exist.
#ifndef TRITON_RISCV_REWRITING_LINEARTERMS_H
#define TRITON_RISCV_REWRITING_LINEARTERMS_H

#include "Analysis/Strides.h"
#include "Builder/Builder.h"

namespace mlir::trv {

/// The terms of linear values, as operations beside the values' own. Those that nobody uses go with
/// the next `simplify`.
class LinearTerms : public StrideAnalysis {
public:
  using StrideAnalysis::StrideAnalysis;

  Value stride(Value value);
  /// The value at index 0.
  Value start(Value value) { return at(value, nullptr); }
  /// The value at the loop's lower bound.
  Value first(Value value);
  /// For an address that `hasEvenAddresses` admits: what is left without `index * stride`.
  Value base(Value address);

private:
  Value computeStride(Operation *op);
  Value at(Value value, Value index);

  DenseMap<Value, Value> strides;
  DenseMap<std::pair<Value, Value>, Value> instances;
};

/// A value throughout a nest of loops: `base + sum(index * stride)`.
struct LinearForm {
  Value base;
  Values strides;
};

/// The terms of `value` in `nest`, outermost loop first, if they can be built in front of it.
std::optional<LinearForm> linearForm(Value value, ArrayRef<LoopOp> nest, StrideAnalysis::Mode mode);

/// The least and the greatest distance from a base, as i64, when each index goes up to its `last`.
std::pair<Value, Value> reach(Builder &b, ValueRange strides, ValueRange lasts);

/// Whether a signed `form` of 32 bits overflows before each index has gone up to its `last`.
Value overflows(Builder &b, const LinearForm &form, ValueRange lasts);

} // namespace mlir::trv

#endif
