#include "Rewriting/Simplify.h"
#include "Vectorize/Lanes/Lanes.h"
#include "triton-riscv/Vectorize/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_LOWERSCALARFORMS
#define GEN_PASS_DEF_LOWERSCALARSCANS
#include "triton-riscv/Vectorize/Passes.h.inc"

namespace {

/// What is left outside the vector loops takes upstream's form.
void lowerScalarForm(Operation *op) {
  Builder b(op);
  if (auto step = dyn_cast<MultiplyAddOp>(op)) {
    step.replaceAllUsesWith(plainMultiplyAdd(b, step.getLhs(), step.getRhs(), step.getAddend()));
    step.erase();
  } else if (auto halves = dyn_cast<ConcatenateOp>(op)) {
    auto wide = [&](Value half) { return b.convert(half, halves.getType(), /*isSigned=*/false); };
    Value bits = b.integer(halves.getType(), halves.getType().getWidth() / 2);
    halves.replaceAllUsesWith(
        b.bitOr(wide(halves.getLow()), arith::ShLIOp::create(b, wide(halves.getHigh()), bits)));
    halves.erase();
  } else if (auto repair = dyn_cast<RepairOp>(op)) {
    repair.replaceAllUsesWith(b.branch(
        repair.getCondition(), [&] { return b.repeat(repair.getRegion(), {}); },
        [&] { return Values(repair.getUsual()); }));
    repair.erase();
  } else if (auto sum = dyn_cast<AccumulateOp>(op)) {
    for (auto [value, address] : llvm::zip_equal(sum.getValues(), sum.getAddresses())) {
      Value sofar = b.loadScratch(address, value.getType());
      b.storeScratch(b.combine(sum.getCombinerName(), sofar, value), address);
    }
    sum.erase();
  } else if (auto scan = dyn_cast<ScanStepOp>(op)) {
    scan.replaceAllUsesWith(b.branch(
        b.compare(arith::CmpIPredicate::ne, scan.getPosition(), b.i64(0)),
        [&] { return b.repeat(scan.getCombiner(), scan.getOperands().drop_front()); },
        [&] { return Values(scan.getElements()); }));
    scan.erase();
  }
}

struct LowerScalarScans : impl::LowerScalarScansBase<LowerScalarScans> {
  void runOnOperation() override {
    getOperation().walk([](ScanStepOp step) {
      auto loop = dyn_cast<LoopOp>(step->getParentOp());
      if (!loop || !loop.getVector() || scanOf(loop) != step)
        lowerScalarForm(step);
    });
    simplify(getOperation());
  }
};

struct LowerScalarForms : impl::LowerScalarFormsBase<LowerScalarForms> {
  void runOnOperation() override {
    getOperation().walk(lowerScalarForm);
    simplify(getOperation());
  }
};

} // namespace
} // namespace mlir::trv
