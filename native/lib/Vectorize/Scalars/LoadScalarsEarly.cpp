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

/// Moves the step of a pointer from the end of its loop to behind the pointer's last use.
void stepEarly(arith::AddIOp step) {
  auto pointer = dyn_cast<BlockArgument>(step.getLhs());
  Block *body = step->getBlock();
  if (!pointer || pointer.getOwner() != body || isInside(step.getRhs(), body->getParentOp()))
    return;
  // A constant offset becomes part of the access, which therefore uses the pointer itself.
  SetVector<Value> addresses;
  addresses.insert(pointer);
  Operation *last = nullptr;
  for (size_t next = 0; next < addresses.size(); ++next)
    for (Operation *user : addresses[next].getUsers()) {
      Operation *inBody = body->findAncestorOpInBlock(*user);
      if (user == step)
        continue;
      if (isa<arith::AddIOp, LLVM::IntToPtrOp>(user))
        addresses.insert(user->getResult(0));
      if (!last || last->isBeforeInBlock(inBody))
        last = inBody;
    }
  if (last && last->isBeforeInBlock(step))
    step->moveAfter(last);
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
    if (distance)
      getOperation().walk([](scf::WhileOp loop) {
        for (auto step : to_vector(loop.getBeforeBody()->getOps<arith::AddIOp>()))
          stepEarly(step);
      });
  }
};

} // namespace
} // namespace mlir::trv
