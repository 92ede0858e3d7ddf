#ifndef TRITON_RISCV_ANALYSIS_STRIDES_H
#define TRITON_RISCV_ANALYSIS_STRIDES_H

#include "Analysis/Operations.h"
#include "Target/CostModel.h"

namespace mlir::trv {

/// How values depend on the index of one block loop: not at all, as `start + stride * index`, or
/// in some other way. The indices of the loops inside it count as the same in every iteration.
class StrideAnalysis {
public:
  enum Mode : uint8_t {
    /// Holds for every index, wrap-around included.
    Exact,
    /// Also assumes that a signed 32-bit value does not overflow before it is extended. That is
    /// true only between active lanes: see `hasEvenAddresses`.
    Assumed,
    /// Also looks through wrapping indices and narrow types. For costs only.
    Estimate,
  };

  explicit StrideAnalysis(LoopOp loop) : loop(loop) {}

  bool varies(Value value);
  bool isLinear(Value value, Mode mode) { return slope(value, mode).linear; }
  std::optional<int64_t> constantStride(Value value, Mode mode) { return slope(value, mode).step; }
  /// Whether a value is linear, and provably crosses neither the signed nor the unsigned limit.
  bool cannotWrap(Value value);
  /// Of a linear value, at index 0.
  std::optional<int64_t> constantStart(Value value);
  /// Whether the start and stride of a linear value can be computed before the loop.
  bool hasInvariantTerms(Value value);
  /// Adds the extensions that must be assumed for `value` to be linear.
  void findAssumed(Value value, SetVector<Operation *> &extensions);
  /// Whether `op` divides a counting value by a uniform one that may leave runs worth a vector.
  bool isWrappingIndex(Operation *op);

  LoopOp loop;

private:
  struct Slope {
    bool linear = false;
    std::optional<int64_t> step;
  };

  bool computeVaries(Value value);
  Slope slope(Value value, Mode mode);
  Slope computeSlope(Operation *op, Mode mode);
  unsigned startAlignment(Value value, unsigned depth);
  /// A varying `value`, the varying values behind it, and the uniform ones that these use.
  SetVector<Value> termsOf(Value value);

  DenseMap<Value, bool> varying;
  std::array<DenseMap<Value, Slope>, 3> slopes;
  DenseMap<Value, std::optional<int64_t>> constantStarts;
};

/// Where the lanes of `access` would lie if the analysis's loop were widened. For costs only.
Spacing spacingOf(Operation *access, StrideAnalysis &analysis);

} // namespace mlir::trv

#endif
