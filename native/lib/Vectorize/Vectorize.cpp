// Widens each loop that the schedule marked, and gives the other block loops their final form.
#include "Pointers.h"
#include "Strips.h"

#include "mlir/IR/Matchers.h"

namespace mlir::trv {
#define GEN_PASS_DEF_VECTORIZE
#include "triton-riscv/Transforms/Passes.h.inc"

namespace {
using Predicate = arith::CmpIPredicate;

/// Past a mask the elements are often all the same, and their reduction needs no loop.
void foldUniformReduction(scf::ForOp loop) {
  Value carried = loop.getRegionIterArg(0), next = loop.getYieldedValues()[0];
  Value initial = loop.getInitArgs()[0], result = initial;
  Builder b(loop);
  Value runs = b.compare(Predicate::slt, loop.getLowerBound(), loop.getUpperBound());
  if (!isInside(next, loop)) {
    result = b.select(runs, next, initial);
  } else if (next != carried) {
    Operation *update = next.getDefiningOp();
    if (!update || update->getNumOperands() != 2 ||
        !llvm::is_contained(update->getOperands(), carried))
      return;
    Value element = otherOperand(update, carried);
    if (isInside(element, loop) || isa<arith::MulIOp, arith::MulFOp, arith::XOrIOp>(update))
      return;
    Value count = b.sub(loop.getUpperBound(), loop.getLowerBound());
    if (isa<arith::AddIOp>(update))
      element = b.mul(element, b.resize(count, element.getType()));
    else if (isa<arith::AddFOp>(update) && !matchPattern(element, m_AnyZeroFloat()))
      element =
          arith::MulFOp::create(b, element, arith::SIToFPOp::create(b, element.getType(), count));
    result = b.select(runs, b.repeat(update, {initial, element}), initial);
  }
  loop.getResult(0).replaceAllUsesWith(result);
  loop.getBody()->getTerminator()->setOperand(0, carried);
}

void reportSlowPaths(LoopShape &shape) {
  if (shape.loop->hasAttr(kColdAttr))
    return;
  shape.loop.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op->hasAttr(kRareAttr) || !shape.isVarying(op))
      return WalkResult::skip();
    bool loads = isa<LoadOp>(op);
    if (shape.goesLaneByLane(op)) {
      emitRemark(op->getLoc(), "scalar loop: ") << op->getName() << " has no vector form";
      return WalkResult::skip();
    }
    if (!addressOperand(op))
      return WalkResult::advance();
    if (Value stride = shape.strides.lookup(op); !stride)
      emitRemark(op->getLoc(), loads ? "gather" : "scatter")
          << ": the addresses are not evenly spaced along the vector dimension";
    else if (constantOf(stride) != accessBytes(op))
      emitRemark(op->getLoc(), loads ? "strided load" : "strided store")
          << (constantOf(stride) || op->hasAttr(kAcrossAttr)
                  ? ": the elements are not adjacent along the vector dimension"
                  : ": the stride is known only at run time, and is tested there");
    return WalkResult::advance();
  });
}

struct Vectorize : impl::VectorizeBase<Vectorize> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    kernel.walk([](scf::ForOp loop) {
      if (loop->hasAttr(kParallelAttr) && loop.getNumResults())
        foldUniformReduction(loop);
    });
    simplify(kernel);
    int64_t largest = 0;
    kernel.walk([&](scf::ForOp loop) { largest = std::max(largest, elementsOf(loop)); });
    kernel.walk([&](scf::ForOp loop) {
      if (loop->hasAttr(kVectorAttr))
        vectorize(loop, elementsOf(loop) * 4 >= largest);
    });
    simplify(kernel);

    // Outermost first, so that inner loops find their starts a constant apart.
    SmallVector<scf::ForOp> blockLoops;
    kernel.walk<WalkOrder::PreOrder>([&](scf::ForOp loop) {
      if (loop->hasAttr(kExtentAttr))
        blockLoops.push_back(loop);
    });
    for (scf::ForOp loop : blockLoops)
      stepPointers(loop);

    kernel.walk([](Operation *op) {
      for (StringRef mark : {kAcrossAttr, kPlainSumAttr})
        op->removeDiscardableAttr(mark);
      if (auto step = dyn_cast<MultiplyAddOp>(op)) {
        Builder b(op);
        step.replaceAllUsesWith(
            plainMultiplyAdd(b, step.getLhs(), step.getRhs(), step.getAddend()));
        step.erase();
      }
    });
    simplify(kernel);
  }

  void vectorize(scf::ForOp loop, bool isMajor) {
    Target target{scalable, vectorBits, vectorRegisters, half};
    LoopShape shape(loop, target);
    if (!shape.isValid())
      return;
    if (remarks)
      reportSlowPaths(shape);
    emitStrips(shape, target, shape.chooseWidth(), isMajor);
  }
};

} // namespace
} // namespace mlir::trv
