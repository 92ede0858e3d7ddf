// Questions about one value or operation.
#ifndef TRITON_RISCV_ANALYSIS_OPERATIONS_H
#define TRITON_RISCV_ANALYSIS_OPERATIONS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "triton-riscv/Dialect/Trv/Ops.h"
#include "triton-riscv/Target.h"

namespace mlir::trv {

using Shape = SmallVector<int64_t>;

bool isBlock(Type type);
RankedTensorType blockType(Value block);
/// Empty for a scalar.
ArrayRef<int64_t> shapeOf(Value value);
int64_t bytesOf(Type scalar);
std::optional<int64_t> constantOf(Value value);
/// The positive constant by which `op` divides its first operand, for the quotient or for the
/// remainder. Shifts to the right and masks of low bits count.
std::optional<int64_t> divisorOf(Operation *op);
/// Whether such an operation gives the remainder.
bool isRemainder(Operation *op);

bool isInside(Value value, Operation *op);
/// Whether `value` is pure and the same throughout `scope`, and so could be computed before it.
bool isInvariant(Value value, Operation *scope);
/// Whether two scalars are the same pure function of the same values.
bool isSameScalar(Value a, Value b, unsigned depth = 0);
/// The operand of a binary operation that is not `known`.
Value otherOperand(Operation *op, Value known);
/// The operands of `op`, and what its regions use from outside.
SetVector<Value> inputsOf(Operation *op);
/// The iterations of a loop's body, counting the block loops around it.
int64_t elementsOf(LoopOp loop);

/// The address operand of a `trv.load` or `trv.store`; null for any other operation.
OpOperand *addressOperand(Operation *op);
Value maskOf(Operation *access);
int64_t accessBytes(Operation *access);
bool isPaired(Operation *access);
/// Until buffers are placed: the one that an address in the arena points into, or null if the
/// control flow chooses it.
BufferOp bufferOf(Value address);
/// The one load or store at the top of a generic's body, if that is its only access to memory.
Operation *soleAccess(linalg::GenericOp op);
/// Whether the block in `view` starts as +0 and is only added to, so that no element is ever -0.
bool holdsPlainSum(ViewOp view);

/// Whether the vectoriser has a vector form of `op` itself, whatever its regions hold.
bool hasVectorForm(Operation *op);
/// The reduction that `combiner` performs, if the target can do it across lanes.
std::optional<vector::CombiningKind> laneReduction(Operation *combiner, const Target &target);
std::optional<vector::CombiningKind> laneReduction(OperationName combiner, Type type,
                                                   const Target &target);
/// The 16-bit integer that `element` extends to 32 bits, or null. RVV sums those as they are.
Value narrowSummand(Value element, OperationName combiner);
/// The step that gives all that `loop` carries, if it is a scan's.
ScanStepOp scanOf(LoopOp loop);

/// A dot as the Linalg stage spells it.
bool isContraction(Operation *op);

/// The axis of a reduction or scan, and its inputs.
struct Fold {
  unsigned axis;
  ValueRange inputs;
};
std::optional<Fold> asFold(Operation *op);

/// The extents of the loops of an operation on blocks; for a dot, all but the summed one.
Shape iterationSpace(Operation *op);

} // namespace mlir::trv

#endif
