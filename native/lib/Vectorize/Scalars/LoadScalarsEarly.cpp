#include "Analysis/Operations.h"
#include "Target/TargetPass.h"
#include "triton-riscv/Vectorize/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_LOADSCALARSEARLY
#include "triton-riscv/Vectorize/Passes.h.inc"

namespace {

/// None that gives a vector writes to memory.
bool givesVector(Operation *op) {
  return !op->getNumRegions() && llvm::any_of(op->getResultTypes(), llvm::IsaPred<VectorType>);
}

/// A load extends an integer itself, so the extension is no instruction between the two.
bool feedsVector(Operation *op) {
  return llvm::any_of(op->getUsers(), [](Operation *user) {
    return givesVector(user) || (isa<arith::ExtSIOp, arith::ExtUIOp>(user) && feedsVector(user));
  });
}

/// Moves `load`, with the arithmetic of its address, in front of so many vector operations.
void moveUp(LoadOp load, unsigned distance) {
  SetVector<Operation *> moved;
  auto need = [&](Operation *op) {
    for (Value operand : op->getOperands())
      moved.insert(operand.getDefiningOp());
  };
  need(load);
  SmallVector<Operation *> chain{load};
  Operation *place = nullptr;
  size_t length = 0;
  for (Operation *op = load->getPrevNode(); op && distance; op = op->getPrevNode()) {
    bool isPlain = !op->getNumRegions() && isPureScalar(op);
    if (moved.contains(op)) {
      if (!isPlain || givesVector(op))
        break;
      chain.push_back(op);
      need(op);
    } else if (givesVector(op)) {
      // A scalar that is broadcast is an operand of the next instruction, and not one itself.
      distance -= !isa<vector::BroadcastOp, LLVM::PoisonOp>(op);
      place = op;
      length = chain.size();
    } else if (auto other = dyn_cast<LoadOp>(op);
               other ? other.getIsVolatile() : !isPlain && !isa<PrefetchOp>(op)) {
      break;
    }
  }
  for (Operation *op : llvm::reverse(ArrayRef(chain).take_front(length)))
    op->moveBefore(place);
}

struct LoadScalarsEarly : TargetPass<impl::LoadScalarsEarlyBase<LoadScalarsEarly>> {
  using TargetPass::TargetPass;

  void runOnOperation() override {
    unsigned distance = costModel().scalarLoadLead();
    SmallVector<LoadOp> loads;
    getOperation().walk([&](LoadOp load) {
      if (!load.getIsVolatile() && constantOf(load.getMask()).value_or(0) && feedsVector(load))
        loads.push_back(load);
    });
    for (LoadOp load : loads)
      moveUp(load, distance);
  }
};

} // namespace
} // namespace mlir::trv
