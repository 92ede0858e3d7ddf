#include "Rewriting/Simplify.h"
#include "Target/TargetPass.h"
#include "Vectorize/Strips.h"
#include "triton-riscv/Vectorize/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_WIDENLOOPS
#include "triton-riscv/Vectorize/Passes.h.inc"

namespace {

void reportSlowPaths(LoopShape &shape) {
  if (shape.loop.getCold())
    return;
  shape.loop.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<RepairOp>(op) || !shape.isVarying(op))
      return WalkResult::skip();
    bool loads = isa<LoadOp>(op);
    if (shape.goesLaneByLane(op)) {
      emitRemark(op->getLoc(), "scalar loop: ") << op->getName() << " has no vector form";
      return WalkResult::skip();
    }
    if (!addressOperand(op))
      return WalkResult::advance();
    if (!shape.isStrided(op))
      emitRemark(op->getLoc(), loads ? "gather" : "scatter")
          << ": the addresses are not evenly spaced along the vector dimension";
    else if (shape.constantStride(op) != accessBytes(op))
      emitRemark(op->getLoc(), loads ? "strided load" : "strided store")
          << (shape.constantStride(op) || shape.runsAcross(op)
                  ? ": the elements are not adjacent along the vector dimension"
                  : ": the stride is known only at run time, and is tested there");
    return WalkResult::advance();
  });
}

struct WidenLoops : TargetPass<impl::WidenLoopsBase<WidenLoops>> {
  using TargetPass::TargetPass;

  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    int64_t largest = 0;
    kernel.walk([&](LoopOp loop) { largest = std::max(largest, elementsOf(loop)); });
    kernel.walk([&](LoopOp loop) {
      if (loop.getVector())
        widen(loop, CostModel::isMajor(elementsOf(loop), largest));
    });
    // No later pass needs these facts, and the verifier could not check them on vector accesses.
    kernel.walk([](LoopOp loop) {
      loop.setIndependent(false);
      loop.setParallel(false);
      loop.setVector(false);
      loop.removeWidthAttr();
    });
    simplify(kernel);
  }

  void widen(LoopOp loop, bool isMajor) {
    CostModel cpu = costModel();
    LoopShape shape(loop, cpu);
    if (!shape.isValid())
      return;
    if (remarks)
      reportSlowPaths(shape);
    if (shape.scan)
      emitScanStrips(shape, cpu, shape.chooseWidth());
    else
      emitStrips(shape, cpu, shape.chooseWidth(), isMajor);
  }
};

} // namespace
} // namespace mlir::trv
