// Finds the dots that Triton's own `combine` pass finds, so that both front ends round alike.
#include "Folds.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "triton-riscv/FrontEnd/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_COMBINETRITON
#include "triton-riscv/FrontEnd/Passes.h.inc"

namespace {

/// Triton leaves a product with fewer rows or columns as the kernel wrote it.
constexpr int64_t kSmallestDot = 16;

template <typename AddOp>
LogicalResult startDotFromAddend(AddOp sum, PatternRewriter &rewriter) {
  for (unsigned side : {1, 0}) {
    auto dot = sum->getOperand(side).template getDefiningOp<tt::DotOp>();
    if (!dot || !dot->hasOneUse() || !isZero(dot.getAcc()))
      continue;
    Value product = tt::DotOp::create(rewriter, dot.getLoc(), dot.getType(), dot.getLhs(),
                                      dot.getRhs(), sum->getOperand(1 - side), nullptr);
    rewriter.replaceOp(sum, product);
    return success();
  }
  return failure();
}

/// The matrix that `block` repeats along a new `axis`, or null.
Value repeatedMatrix(Value block, unsigned axis) {
  auto broadcast = block.getDefiningOp<tt::BroadcastOp>();
  auto expanded = broadcast ? broadcast.getSrc().getDefiningOp<tt::ExpandDimsOp>() : nullptr;
  if (!expanded || expanded.getAxis() != axis)
    return nullptr;
  auto shape = cast<RankedTensorType>(block.getType());
  Type matrix = RankedTensorType(RankedTensorType::Builder(shape).dropDim(axis));
  return expanded.getSrc().getType() == matrix ? Value(expanded.getSrc()) : nullptr;
}

bool addsItsArguments(Block &combiner) {
  auto sum = combiner.getTerminator()->getOperand(0).getDefiningOp<arith::AddFOp>();
  return sum && combiner.getOperations().size() == 2 && sum.getLhs() != sum.getRhs() &&
         llvm::all_of(sum.getOperands(), [&](Value term) {
           return llvm::is_contained(combiner.getArguments(), term);
         });
}

/// `sum(x[:, :, None] * y[None, :, :], 1)`
LogicalResult makeDotOfProducts(tt::ReduceOp sum, PatternRewriter &rewriter) {
  auto products = sum.getSrcs().front().getDefiningOp<arith::MulFOp>();
  auto type = dyn_cast<RankedTensorType>(sum.getResult(0).getType());
  if (!products || !type || type.getRank() != 2 || sum.getAxis() != 1 || sum.getNumResults() != 1 ||
      llvm::min_element(type.getShape())[0] < kSmallestDot ||
      !addsItsArguments(sum.getCombiner().front()))
    return failure();
  Value left = repeatedMatrix(products.getLhs(), 2), right = repeatedMatrix(products.getRhs(), 0);
  if (!left || !right)
    return failure();
  Value zeros =
      createUniform(rewriter, sum.getLoc(), type, rewriter.getZeroAttr(type.getElementType()));
  rewriter.replaceOpWithNewOp<tt::DotOp>(sum, type, left, right, zeros, nullptr);
  return success();
}

LogicalResult addConstantOffsets(tt::AddPtrOp second, PatternRewriter &rewriter) {
  auto first = second.getPtr().getDefiningOp<tt::AddPtrOp>();
  TypedAttr one = first ? uniformConstant(first.getOffset()) : nullptr;
  TypedAttr other = uniformConstant(second.getOffset());
  if (!one || !other || one.getType() != other.getType())
    return failure();
  bool overflows = false;
  APInt sum =
      cast<IntegerAttr>(one).getValue().sadd_ov(cast<IntegerAttr>(other).getValue(), overflows);
  if (overflows)
    return failure();
  Value offset = createUniform(rewriter, second.getLoc(), second.getOffset().getType(),
                               rewriter.getIntegerAttr(one.getType(), sum));
  rewriter.replaceOpWithNewOp<tt::AddPtrOp>(second, second.getType(), first.getPtr(), offset);
  return success();
}

struct CombineTriton : impl::CombineTritonBase<CombineTriton> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(startDotFromAddend<arith::AddFOp>).add(startDotFromAddend<arith::AddIOp>);
    patterns.add(makeDotOfProducts).add(addConstantOffsets);
    rewriteWithFolds(getOperation(), std::move(patterns));
  }
};

} // namespace
} // namespace mlir::trv
