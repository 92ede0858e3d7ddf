// Moves an operation on elements in front of the broadcasts and splats that feed it.
#include "Folds.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "triton-riscv/FrontEnd/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_DELAYBROADCASTS
#include "triton-riscv/FrontEnd/Passes.h.inc"

namespace {

bool worksOnElements(Operation *op) {
  return op->hasTrait<OpTrait::Elementwise>() ||
         isa<tt::AddPtrOp, tt::IntToPtrOp, tt::PtrToIntOp, tt::BitcastOp, tt::FpToFpOp, tt::ClampOp,
             tt::PreciseDivOp, tt::ApproxDivOp, tt::PreciseSqrtOp, tt::MulHighOp, tt::ExternOp>(op);
}

/// The shape from which all operands are broadcast, which is empty if all are uniform.
std::optional<ArrayRef<int64_t>> commonSource(Operation *op) {
  ArrayRef<int64_t> common;
  for (Value operand : op->getOperands()) {
    if (auto broadcast = operand.getDefiningOp<tt::BroadcastOp>()) {
      ArrayRef<int64_t> shape = cast<ShapedType>(broadcast.getSrc().getType()).getShape();
      if (!common.empty() && common != shape)
        return std::nullopt;
      common = shape;
    } else if (!isa<ShapedType>(operand.getType()) ||
               !(operand.getDefiningOp<tt::SplatOp>() || uniformConstant(operand))) {
      return std::nullopt;
    }
  }
  return common;
}

struct ComputeFirst : RewritePattern {
  explicit ComputeFirst(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/1, context) {}

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    if (!worksOnElements(op) || op->getNumResults() != 1 || op->getNumOperands() == 0)
      return failure();
    std::optional<ArrayRef<int64_t>> shape = commonSource(op);
    if (!shape)
      return failure();
    Location loc = op->getLoc();
    auto narrowed = [&](Value block) {
      Type element = getElementTypeOrSelf(block);
      return shape->empty() ? element : RankedTensorType::get(*shape, element);
    };
    auto source = [&](Value block) -> Value {
      if (TypedAttr element = uniformConstant(block))
        return createUniform(rewriter, loc, narrowed(block), element);
      Value from = block.getDefiningOp()->getOperand(0);
      if (from.getType() == narrowed(block))
        return from;
      return tt::SplatOp::create(rewriter, loc, narrowed(block), from);
    };
    SmallVector<Value> operands = llvm::map_to_vector(op->getOperands(), source);
    Value wide = op->getResult(0);
    Operation *narrow = rewriter.create(loc, op->getName().getIdentifier(), operands,
                                        narrowed(wide), op->getAttrs());
    if (shape->empty())
      rewriter.replaceOpWithNewOp<tt::SplatOp>(op, wide.getType(), narrow->getResult(0));
    else
      rewriter.replaceOpWithNewOp<tt::BroadcastOp>(op, wide.getType(), narrow->getResult(0));
    return success();
  }
};

struct DelayBroadcasts : impl::DelayBroadcastsBase<DelayBroadcasts> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add<ComputeFirst>(&getContext());
    rewriteWithFolds(getOperation(), std::move(patterns));
  }
};

} // namespace
} // namespace mlir::trv
