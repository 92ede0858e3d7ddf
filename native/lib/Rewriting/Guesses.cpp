#include "Rewriting/Guesses.h"

#include "Target/CostModel.h"
#include "mlir/IR/Dominance.h"

namespace mlir::trv {

Value guessWith(Builder &b, Value value, IRMapping &known) {
  constexpr size_t kMostValues = size_t(4) * CostModel::kLongestCopiedBody;
  if (known.contains(value))
    return known.lookupOrNull(value);
  Value asItIs =
      DominanceInfo().properlyDominates(value, &*b.getInsertionPoint()) ? value : nullptr;
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumResults() != 1 || !isa<arith::ArithDialect>(op->getDialect()) ||
      known.getValueMap().size() > kMostValues)
    return asItIs;
  Values operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return guessWith(b, operand, known); });
  Value guess;
  if (!llvm::is_contained(operands, Value()))
    guess = asItIs && llvm::equal(operands, op->getOperands()) ? value : b.repeat(op, operands);
  known.map(value, guess);
  return guess;
}

Value inNextProgram(Builder &b, Value value) {
  auto kernel = value.getParentRegion()->getParentOfType<func::FuncOp>();
  if (kernel.getNumArguments() < kHiddenArguments)
    return value;
  Value program = kernel.getArguments().take_back(kHiddenArguments)[kProgramId];
  IRMapping next;
  next.map(program, b.add(program, b.integer(program.getType(), 1)));
  return guessWith(b, value, next);
}

} // namespace mlir::trv
