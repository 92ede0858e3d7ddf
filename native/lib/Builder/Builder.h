// What the passes from Linalg to vector loops share: the marks on loops, and a scalar builder.
#ifndef TRITON_RISCV_TRANSFORMS_SUPPORT_H
#define TRITON_RISCV_TRANSFORMS_SUPPORT_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "triton-riscv/Dialect/Trv/Ops.h"
#include "triton-riscv/Transforms/Passes.h"

namespace mlir::trv {

/// On every loop over a block's dimension: its index lies in [0, extent). No load in such a loop
/// reads what another of its iterations stores.
constexpr StringLiteral kExtentAttr = "trv.extent";
/// The iterations may run in any order; a carried value is a reduction.
constexpr StringLiteral kParallelAttr = "trv.parallel";
/// The loop to widen. The value is the registers in a vector, or 0 to choose them by pressure.
constexpr StringLiteral kVectorAttr = "trv.vector";
/// How many iterations a loop usually runs, where that is known to be fewer than its extent.
constexpr StringLiteral kUsualLengthAttr = "trv.usual_length";
/// On a load or store that is contiguous along another dimension than the vector's.
constexpr StringLiteral kAcrossAttr = "trv.across";
/// On an `arith.addf` whose left operand is never -0.
constexpr StringLiteral kPlainSumAttr = "trv.plain_sum";
/// A nest that seldom runs, so that small code matters more than fast code.
constexpr StringLiteral kColdAttr = "trv.cold";

/// Builds scalar code, folded as it goes.
class Builder : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  /// Inserts before `op`, with its location.
  explicit Builder(Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}

  Value integer(int64_t value, Type type);
  Value i64(int64_t value) { return integer(value, getI64Type()); }
  Value boolean(bool value) { return integer(value ? -1 : 0, getI1Type()); }
  Value zero(Type type);

  Value add(Value lhs, Value rhs);
  Value sub(Value lhs, Value rhs);
  Value mul(Value lhs, Value rhs);
  Value bitAnd(Value lhs, Value rhs);
  Value bitOr(Value lhs, Value rhs);
  Value minimum(Value lhs, Value rhs, bool isSigned = true);
  Value maximum(Value lhs, Value rhs, bool isSigned = true);
  Value compare(arith::CmpIPredicate predicate, Value lhs, Value rhs);
  Value select(Value condition, Value ifTrue, Value ifFalse);
  /// Extends or truncates an integer; extends a float.
  Value resize(Value value, Type type, bool isSigned = true);
  /// A folded copy of a one-result operation, on other operands.
  Value repeat(Operation *op, ValueRange operands);

  using Values = SmallVector<Value>;
  Values loop(Value lower, Value upper, Value step, ValueRange initial,
              function_ref<Values(Value, ValueRange)> body, ArrayRef<NamedAttribute> marks = {});
  /// A loop over one dimension of a block, or just its body if the extent is 1.
  Values blockLoop(int64_t extent, ValueRange initial, function_ref<Values(Value, ValueRange)> body,
                   ArrayRef<NamedAttribute> marks = {});
  /// Runs `body` until the first value that it returns is false; the rest is the next state.
  Values doWhile(ValueRange initial, function_ref<Values(ValueRange)> body);
  Values branch(Value condition, function_ref<Values()> ifTrue, function_ref<Values()> ifFalse);
  /// Tells LLVM to keep the code under `condition` out of the way.
  Value unlikely(Value condition);
  NamedAttribute mark(StringRef name) { return getNamedAttr(name, getUnitAttr()); }

  /// Room in the arena for the elements of `block`.
  Value bufferFor(Value block);
  /// An all-parallel `linalg.generic` with one result.
  Value generic(RankedTensorType type, ValueRange inputs, ArrayRef<AffineMap> maps,
                function_ref<Value(ValueRange)> body);
};

bool isBlock(Type type);
RankedTensorType blockType(Value block);
int64_t bytesOf(Type scalar);
std::optional<int64_t> constantOf(Value value);
int64_t extentOf(scf::ForOp loop);
/// The iterations of a block loop's body, counting the block loops around it.
int64_t elementsOf(scf::ForOp loop);
bool isInside(Value value, Operation *op);
/// The operand of a binary operation that is not `known`.
Value otherOperand(Operation *op, Value known);

/// No access to memory and no other effect. Unlike upstream's test it admits division, which is
/// guarded later, and calls of math functions.
bool isPureScalar(Operation *op);
/// Whether the vectoriser has a vector form of `op` itself, whatever its regions hold.
bool hasVectorForm(Operation *op);
/// The reduction that `combiner` performs, if the target can do it across lanes.
std::optional<vector::CombiningKind> laneReduction(Operation *combiner, const Target &target);

/// Moves the computation of `value` in front of `loop`, if it is pure and the same throughout.
bool hoistValue(Value value, Operation *loop);
/// Moves invariant operations out of block loops. Global loads move only with `loads`, which is
/// safe as long as no mask has become a trip count.
void hoistInvariants(func::FuncOp kernel, bool loads);
/// Folds, merges equal operations and drops dead ones. It keeps loops as they are.
void simplify(func::FuncOp kernel);

} // namespace mlir::trv

#endif
