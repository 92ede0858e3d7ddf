// Block pointers and descriptors test each index against zero, so their mask is no prefix.
// A block that starts at a multiple of its length lies wholly on one side, so one test does.
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "triton-riscv/Dialect/Triton/Ops.h"
#include "triton-riscv/TritonToLinalg/Passes.h"

namespace mlir::trv {

#define GEN_PASS_DEF_UNIFYSIGNS
#include "triton-riscv/TritonToLinalg/Passes.h.inc"

/// The values that `value` is one of, or a sum of. None if that is not known.
static SmallVector<Value> sourcesOf(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  Operation *op = argument ? argument.getOwner()->getParentOp() : value.getDefiningOp();
  unsigned place = argument ? argument.getArgNumber() : cast<OpResult>(value).getResultNumber();
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    if (value == loop.getInductionVar())
      return {loop.getLowerBound(), loop.getStep()};
    place -= argument ? 1 : 0;
    return {loop.getInitArgs()[place], loop.getYieldedValues()[place]};
  }
  if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    if (argument && argument.getOwner() == loop.getBeforeBody())
      return {loop.getInits()[place], loop.getYieldOp().getOperand(place)};
    return {loop.getConditionOp().getArgs()[place]};
  }
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return {branch.thenYield().getOperand(place), branch.elseYield().getOperand(place)};
  if (isa<arith::SelectOp>(op))
    return op->getOperands().drop_front();
  if (isa<arith::AddIOp, arith::SubIOp, arith::MinSIOp, arith::MaxSIOp, arith::ExtSIOp,
          arith::ExtUIOp, arith::TruncIOp>(op))
    return op->getOperands();
  return {};
}

/// Whether its lowest `bits` are zero. Overflow does not change that.
static bool endsInZeros(Value root, int64_t bits) {
  SetVector<std::pair<Value, int64_t>> claims;
  claims.insert({root, bits});
  for (size_t next = 0; next < claims.size(); ++next) {
    auto [value, wanted] = claims[next];
    if (wanted <= 0)
      continue;
    APInt constant;
    auto product = value.getDefiningOp<arith::MulIOp>();
    if (matchPattern(value, m_ConstantInt(&constant))) {
      if (constant.countr_zero() < wanted)
        return false;
    } else if (product && matchPattern(product.getRhs(), m_ConstantInt(&constant))) {
      claims.insert({product.getLhs(), wanted - constant.countr_zero()});
    } else {
      SmallVector<Value> sources = sourcesOf(value);
      if (sources.empty())
        return false;
      for (Value source : sources)
        claims.insert({source, wanted});
    }
  }
  return true;
}

/// A block with the same set of numbers.
static Value unwrapped(Value block) {
  while (isa_and_nonnull<tt::ExpandDimsOp, tt::BroadcastOp, tt::ReshapeOp, arith::ExtSIOp>(
      block.getDefiningOp()))
    block = block.getDefiningOp()->getOperand(0);
  return block;
}

/// A scalar with the sign of all elements of `block`, if there is one.
static Value signOf(ImplicitLocOpBuilder &b, Value block) {
  if (auto steps = unwrapped(block).getDefiningOp<tt::RangeOp>())
    return steps.getStartAttr().getInt() < 0 ? Value()
                                             : arith::ConstantOp::create(b, steps.getStartAttr());
  auto sum = unwrapped(block).getDefiningOp<arith::AddIOp>();
  for (unsigned side = 0; sum && side < 2; ++side) {
    Value starts = unwrapped(sum->getOperand(side));
    auto steps = unwrapped(sum->getOperand(1 - side)).getDefiningOp<tt::RangeOp>();
    if (!steps || steps.getStart() != 0)
      continue;
    auto splat = starts.getDefiningOp<tt::SplatOp>();
    if (!endsInZeros(splat ? splat.getSrc() : starts, llvm::Log2_32_Ceil(steps.getEnd())))
      continue;
    if (splat)
      return splat.getSrc();
    if (SplatElementsAttr constant; matchPattern(starts, m_Constant(&constant)))
      return arith::ConstantOp::create(b, constant.getSplatValue<IntegerAttr>());
  }
  return nullptr;
}

namespace {

struct UnifySigns : impl::UnifySignsBase<UnifySigns> {
  void runOnOperation() override {
    getOperation().walk([](arith::CmpIOp test) {
      bool isOfSign =
          test.getPredicate() == arith::CmpIPredicate::sge && matchPattern(test.getRhs(), m_Zero());
      ImplicitLocOpBuilder b(test.getLoc(), test);
      Value start = isOfSign ? signOf(b, test.getLhs()) : nullptr;
      if (!start)
        return;
      Value zero = arith::ConstantOp::create(b, b.getIntegerAttr(start.getType(), 0));
      Value holds = arith::CmpIOp::create(b, test.getPredicate(), start, zero);
      test.replaceAllUsesWith(tt::SplatOp::create(b, test.getType(), holds).getResult());
      test.erase();
    });
  }
};

} // namespace
} // namespace mlir::trv
