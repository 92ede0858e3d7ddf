#include "Rewriting/Guesses.h"

#include "Target/CostModel.h"

namespace mlir::trv {

Value guessWith(Builder &b, Value value, IRMapping &known) {
  if (Value found = known.lookupOrNull(value))
    return found;
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumResults() != 1 || !isa<arith::ArithDialect>(op->getDialect()) ||
      known.getValueMap().size() > CostModel::kLongestCopiedBody)
    return value;
  Values operands = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return guessWith(b, operand, known); });
  known.map(value, llvm::equal(operands, op->getOperands()) ? value : b.repeat(op, operands));
  return known.lookup(value);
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
