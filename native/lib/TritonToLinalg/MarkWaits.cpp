// Finds the loops in which a program may wait for another, and tells the runtime (abi.h), which
// then lets other programs have the thread.
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "triton-riscv/Dialect/Triton/Ops.h"
#include "triton-riscv/Dialect/Trv/Ops.h"
#include "triton-riscv/TritonToLinalg/Passes.h"

namespace mlir::trv {

#define GEN_PASS_DEF_MARKWAITS
#include "triton-riscv/TritonToLinalg/Passes.h.inc"

/// Whether it can give the same value again and again, until another program changes that.
static bool watchesMemory(Operation *op) {
  if (auto load = dyn_cast<tt::LoadOp>(op))
    return load.getIsVolatile();
  if (auto update = dyn_cast<tt::AtomicRMWOp>(op)) {
    bool drawsTicket = update.getKind() == "add" && matchPattern(update.getValue(), m_NonZero());
    return !drawsTicket;
  }
  return isa<tt::AtomicLoadOp, tt::AtomicCASOp, tt::AtomicPollOp>(op);
}

/// The same, of `root`, all that it holds, and all that those call.
static bool holdsWatch(Operation *root) {
  SetVector<Operation *> bodies;
  bodies.insert(root);
  bool found = false;
  for (size_t next = 0; next < bodies.size(); ++next)
    bodies[next]->walk([&](Operation *op) {
      found |= watchesMemory(op);
      if (auto call = dyn_cast<tt::CallOp>(op))
        if (Operation *callee = SymbolTable::lookupNearestSymbolFrom(call, call.getCalleeAttr()))
          bodies.insert(callee);
    });
  return found;
}

/// Whether the loop's end depends on memory that it watches.
static bool mayWait(scf::WhileOp loop) {
  SetVector<Value> needed;
  needed.insert(loop.getConditionOp().getCondition());
  for (size_t next = 0; next < needed.size(); ++next) {
    Value value = needed[next];
    if (value.getParentRegion()->getParentOp() != loop)
      continue;
    if (auto carried = dyn_cast<BlockArgument>(value)) {
      OperandRange sources = carried.getOwner() == loop.getBeforeBody()
                                 ? loop.getYieldOp().getResults()
                                 : loop.getConditionOp().getArgs();
      needed.insert(sources[carried.getArgNumber()]);
      continue;
    }
    if (holdsWatch(value.getDefiningOp()))
      return true;
    value.getDefiningOp()->walk(
        [&](Operation *op) { needed.insert(op->operand_begin(), op->operand_end()); });
  }
  return false;
}

namespace {

struct MarkWaits : impl::MarkWaitsBase<MarkWaits> {
  void runOnOperation() override {
    SmallVector<Operation *> waits;
    getOperation().walk([&](Operation *op) {
      auto loop = dyn_cast<scf::WhileOp>(op);
      if (loop ? mayWait(loop) : isa<tt::AtomicPollOp>(op))
        waits.push_back(op);
    });
    if (waits.empty())
      return;

    OpBuilder b(&getContext());
    for (Operation *wait : waits) {
      b.setInsertionPoint(wait);
      call(b, wait->getLoc(), "triton_riscv_begin_wait");
      b.setInsertionPointAfter(wait);
      call(b, wait->getLoc(), "triton_riscv_end_wait");
      if (auto loop = dyn_cast<scf::WhileOp>(wait)) {
        b.setInsertionPoint(loop.getYieldOp());
        call(b, wait->getLoc(), "triton_riscv_wait");
      }
    }
    for (auto kernel : getOperation().getOps<tt::FuncOp>())
      if (kernel.isPublic()) {
        b.setInsertionPointToStart(&kernel.front());
        call(b, kernel.getLoc(), "triton_riscv_take_turns");
      }
  }

  static void call(OpBuilder &b, Location loc, StringRef name) {
    ImplicitLocOpBuilder at(loc, b);
    callRuntime(at, name);
  }
};

} // namespace
} // namespace mlir::trv
