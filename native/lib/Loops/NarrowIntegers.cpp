#include "Builder/Builder.h"

#include "triton-riscv/Loops/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_NARROWINTEGERS
#include "triton-riscv/Loops/Passes.h.inc"

namespace {

constexpr unsigned kNarrow = 16;

/// How many bits hold `value` as a signed number.
unsigned signedBits(Value value, unsigned depth = 0) {
  constexpr unsigned kDeepest = 6;
  unsigned width = value.getType().getIntOrFloatBitWidth();
  Operation *op = value.getDefiningOp();
  if (APInt constant; matchPattern(value, m_ConstantInt(&constant)))
    return constant.getSignificantBits();
  if (!op || depth == kDeepest)
    return width;
  auto of = [&](unsigned operand) { return signedBits(op->getOperand(operand), depth + 1); };
  unsigned bits = width;
  if (isa<arith::ExtSIOp>(op))
    bits = of(0);
  else if (isa<arith::ExtUIOp>(op))
    bits = op->getOperand(0).getType().getIntOrFloatBitWidth() + 1;
  else if (isa<arith::AddIOp, arith::SubIOp>(op))
    bits = std::max(of(0), of(1)) + 1;
  else if (isa<arith::MulIOp>(op))
    bits = of(0) + of(1);
  else if (isa<arith::AndIOp>(op) && constantOf(op->getOperand(1)) >= 0)
    bits = of(1);
  return std::min(bits, width);
}

/// `value` in 16 bits, which are known to hold it. Sums, products and masks need only the low bits
/// of their operands.
Value narrowed(Builder &b, Value value) {
  Type narrow = b.getIntegerType(kNarrow);
  Operation *op = value.getDefiningOp();
  if (isa_and_nonnull<arith::ExtSIOp, arith::ExtUIOp>(op))
    return b.convert(op->getOperand(0), narrow, isa<arith::ExtSIOp>(op));
  if (!isa_and_nonnull<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::AndIOp>(op) ||
      !value.hasOneUse() || signedBits(value) > kNarrow)
    return b.convert(value, narrow);
  Value lhs = narrowed(b, op->getOperand(0));
  return b.combine(op->getName(), lhs, narrowed(b, op->getOperand(1)));
}

bool isWorthNarrowing(Value value) {
  return value.getType().isInteger(32) && value.hasOneUse() &&
         isa_and_nonnull<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::AndIOp>(
             value.getDefiningOp()) &&
         signedBits(value) <= kNarrow;
}

struct NarrowIntegers : impl::NarrowIntegersBase<NarrowIntegers> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      Builder b(op);
      auto loop = dyn_cast<LoopOp>(op->getParentOp());
      if (isa<arith::SIToFPOp>(op) && isWorthNarrowing(op->getOperand(0))) {
        op->setOperand(0, narrowed(b, op->getOperand(0)));
      } else if (isa<arith::AddIOp>(op) && loop && loop.getParallel() && loop.getNumResults() &&
                 loop.getYielded()[0] == op->getResult(0)) {
        for (OpOperand &term : op->getOpOperands())
          if (isWorthNarrowing(term.get()))
            term.set(b.convert(narrowed(b, term.get()), b.getI32Type()));
      }
    });
  }
};

} // namespace

} // namespace mlir::trv
