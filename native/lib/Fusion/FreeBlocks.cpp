#include "Fusion/FreeBlocks.h"

#include "Target/CostModel.h"

namespace mlir::trv {

static bool isIndexArithmetic(Operation *op, linalg::GenericOp generic) {
  if (isa<arith::MulIOp, arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp, arith::DivSIOp,
          arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op))
    return isInvariant(op->getOperand(1), generic) ||
           (isa<arith::MulIOp>(op) && isInvariant(op->getOperand(0), generic));
  if (isa<arith::AndIOp>(op))
    return op->getResult(0).getType().isInteger(1) || isInvariant(op->getOperand(1), generic);
  // Between the bits of a hypercube's index, which say in which direction a pair is sorted.
  if (isa<arith::XOrIOp>(op))
    return llvm::all_of(generic.getStaticLoopRanges(), [](int64_t extent) { return extent <= 2; });
  return isa<linalg::IndexOp, arith::IndexCastOp, arith::IndexCastUIOp, arith::ConstantOp,
             arith::BitcastOp, arith::AddIOp, arith::SubIOp, arith::ExtSIOp, arith::ExtUIOp,
             arith::TruncIOp, arith::CmpIOp>(op);
}

DenseSet<Value> findFreeBlocks(func::FuncOp kernel) {
  DenseSet<Value> free;
  DenseMap<Value, unsigned> depths;
  kernel.walk([&](Operation *op) {
    if (isa<linalg::FillOp>(op))
      free.insert(op->result_begin(), op->result_end());
    auto generic = dyn_cast<linalg::GenericOp>(op);
    if (!generic || op->getNumResults() != 1 ||
        !llvm::all_of(generic.getInputs(), [&](Value input) { return free.contains(input); }) ||
        !llvm::all_of(generic.getBody()->without_terminator(),
                      [&](Operation &inner) { return isIndexArithmetic(&inner, generic); }))
      return;
    unsigned depth = 0;
    for (Value input : generic.getInputs())
      depth = std::max(depth, depths.lookup(input));
    if (depth < CostModel::kDeepestIndex) {
      free.insert(op->getResult(0));
      depths[op->getResult(0)] = depth + 1;
    }
  });
  return free;
}

} // namespace mlir::trv
