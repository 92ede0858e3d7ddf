#include "Lowering.h"

namespace mlir::trv {

static Value lower(Lowering &b, tt::RangeOp op) {
  auto count = [&](ValueRange) {
    Value start = b.constant(op.getStartAttr());
    return Values{b.createOrFold<arith::AddIOp>(b.position(0), start)};
  };
  return b.generic(shapeOf(op), {}, count).front();
}

static Value lower(Lowering &b, tt::SplatOp op) { return b.splat(b[op.getSrc()], shapeOf(op)); }
static Value lower(Lowering &b, tt::UnsplatOp op) { return b.unsplat(b[op.getSrc()]); }
static Value lower(Lowering &b, tt::ReshapeOp op) { return b.reshape(b[op.getSrc()], shapeOf(op)); }

static Value lower(Lowering &b, tt::ExpandDimsOp op) {
  return b.reshape(b[op.getSrc()], shapeOf(op));
}

static Value lower(Lowering &b, tt::BroadcastOp op) {
  SmallVector<AffineExpr> element;
  for (auto [axis, extent] : llvm::enumerate(shapeOf(op.getSrc())))
    element.push_back(extent == 1 ? b.getAffineConstantExpr(0) : b.getAffineDimExpr(axis));
  return b.rearrange(b[op.getSrc()], shapeOf(op), element);
}

static Value lower(Lowering &b, tt::TransOp op) {
  SmallVector<AffineExpr> element(op.getOrder().size());
  for (auto [axis, sourceAxis] : llvm::enumerate(op.getOrder()))
    element[sourceAxis] = b.getAffineDimExpr(axis);
  return b.rearrange(b[op.getSrc()], shapeOf(op), element);
}

/// Takes `element` of the first operand below `boundary` on `axis`, and of the second from there.
static Value choose(Lowering &b, Operation *op, ArrayRef<AffineExpr> element, unsigned axis,
                    int64_t boundary) {
  auto body = [&](ValueRange in) {
    Value first = arith::CmpIOp::create(b, arith::CmpIPredicate::slt, b.position(axis),
                                        b.integer(b.getI32Type(), boundary));
    return Values{arith::SelectOp::create(b, first, in[0], in[1])};
  };
  Values halves = b.operandsOf(op);
  return b.generic(shapeOf(op->getResult(0)), {{halves[0], element}, {halves[1], element}}, body)
      .front();
}

static Value lower(Lowering &b, tt::JoinOp op) {
  unsigned last = shapeOf(op).size() - 1;
  return choose(b, op, b.dimensions(last), last, 1);
}

static Value lower(Lowering &b, tt::CatOp op) {
  int64_t half = llvm::divideCeil(shapeOf(op).front(), 2);
  SmallVector<AffineExpr> element = b.dimensions(shapeOf(op).size());
  element.front() = element.front() % half;
  return choose(b, op, element, 0, half);
}

static Values lower(Lowering &b, tt::SplitOp op) {
  ArrayRef<int64_t> shape = shapeOf(op.getSrc()).drop_back();
  Values halves;
  for (Value result : op.getResults()) {
    SmallVector<AffineExpr> element = b.dimensions(shape.size());
    element.push_back(b.getAffineConstantExpr(halves.size()));
    Value half = b.rearrange(b[op.getSrc()], shape, element);
    halves.push_back(isa<ShapedType>(result.getType()) ? half : b.unsplat(half));
  }
  return halves;
}

static Value lower(Lowering &b, tt::GatherOp op) {
  Value source = b[op.getSrc()];
  if (source.getDefiningOp<linalg::FillOp>())
    return b.splat(b.unsplat(source), shapeOf(op));
  return b.map(b[op.getIndices()], [&](ValueRange in) -> Value {
    Values element;
    for (auto [axis, extent] : llvm::enumerate(shapeOf(source))) {
      Value index = axis == op.getAxis() ? b.convert(in[0], b.getI32Type(), /*isSigned=*/false)
                                         : b.position(axis);
      // Lanes that a kernel discards later may hold any index, and must not read outside the block.
      if (axis == op.getAxis() || extent < shapeOf(op)[axis])
        index = arith::AndIOp::create(b, index, b.integer(b.getI32Type(), extent - 1));
      element.push_back(arith::IndexCastOp::create(b, b.getIndexType(), index));
    }
    return tensor::ExtractOp::create(b, source, element);
  });
}

std::optional<Values> lowerShape(Lowering &b, Operation *op) {
  return dispatch<tt::RangeOp, tt::SplatOp, tt::UnsplatOp, tt::ReshapeOp, tt::ExpandDimsOp,
                  tt::BroadcastOp, tt::TransOp, tt::JoinOp, tt::CatOp, tt::SplitOp, tt::GatherOp>(
      op, [&](auto typed) { return lower(b, typed); });
}

} // namespace mlir::trv
