#include "Dot/Strategies.h"

namespace mlir::trv {

void emitInnerProducts(Builder &b, const Product &product, const CostModel &cpu) {
  const Factor &left = product.left, &right = product.right;
  Type type = product.sumType();
  OperationName plus(isa<FloatType>(type) ? arith::AddFOp::getOperationName()
                                          : arith::AddIOp::getOperationName(),
                     b.getContext());
  int64_t depth = product.depth(),
          parts = cpu.partsOfInnerProduct(depth, type.getIntOrFloatBitWidth());
  Value count = product.neededDepth(b, 1);
  Reach rows = product.scalarsOfLeft(b, count, /*linesWhole=*/true);
  Value part = b.quotient(b.minimum(right.unmasked, count, false), b.i64(parts));

  Shape extents{product.batches(), left.extent, right.extent};
  Values counts{nullptr, left.live, right.live};
  Value sums =
      BufferOp::create(b, b.getI64Type(), ShapedType::getNumElements(extents) * bytesOf(type));
  auto addressOf = [&](ValueRange at) {
    Value position =
        b.add(b.mul(b.add(b.mul(at[0], b.i64(extents[1])), at[1]), b.i64(extents[2])), at[2]);
    return b.add(sums, b.mul(position, b.i64(bytesOf(type))));
  };

  Value nothing = b.constant(Builder::identityOf(plus, type));
  b.nest(extents, counts, LoopFacts().inAnyOrder(), [&](ValueRange at) {
    auto step = [&](Value index, ValueRange sofar) {
      Value terms = nothing;
      for (int64_t n : llvm::seq(parts)) {
        Value k = b.add(index, b.mul(part, b.i64(n)));
        Value scalar = rows(b, at[0], at[1], k);
        terms = MultiplyAddOp::create(b, type, scalar, right.unmaskedAt(b, at[0], at[2], k), terms);
      }
      return Values{b.combine(plus, terms, sofar[0])};
    };
    Value sum = b.firstOf(part, depth / parts, nothing, step, LoopFacts().inAnyOrder())[0];
    b.storeScratch(sum, addressOf(at));
  });

  Value covered = b.mul(part, b.i64(parts));
  b.nest(extents, counts, LoopFacts().inAnyOrder(), [&](ValueRange at) {
    auto step = [&](Value k, ValueRange sofar) {
      Value scalar = rows(b, at[0], at[1], k);
      return Values{MultiplyAddOp::create(b, type, scalar, right.at(b, at[0], at[2], k), sofar[0])};
    };
    Value start = product.initial(b, at[0], at[1], at[2]);
    Value sum = b.combine(plus, start, b.loadScratch(addressOf(at), type));
    if (constantOf(covered) != depth)
      sum = b.loop(covered, count, depth, sum, step, LoopFacts().seldom()).getResult(0);
    product.finish(b, at[0], at[1], at[2], sum);
  });
}

} // namespace mlir::trv
