#include "Dot/Tiles.h"

namespace mlir::trv {

void emitDirectProducts(Builder &b, const Product &product, const CostModel &cpu) {
  Tile tile = chooseTile(product, cpu);
  const Factor &left = product.left, &right = product.right;
  int64_t depth = product.depth(), unroll = std::max(tile.depth, right.period);
  Value count = product.neededDepth(b, 1);
  Reach rows = product.scalarsOfLeft(b, count, !left.isAtHand && !left.isAdjacentAcross);

  // Without its mask a load must stay in the loop, which may not run at all.
  Value steps = b.quotient(b.minimum(right.unmasked, count, false), b.i64(unroll));
  auto unmasked = [&](Builder &at, Value batch, Value column, Value k) {
    return right.unmaskedAt(at, batch, column, k);
  };
  bool runs = constantOf(steps).value_or(0) > 0;
  int64_t height = std::clamp<int64_t>(constantOf(left.live).value_or(1), 1, tile.rows);
  b.nest(product.batches(), {}, LoopFacts().independently(), [&](ValueRange batch) {
    forTilesOfColumns(b, product, tile, /*fixesWidth=*/false, [&](ValueRange columns) {
      forTilesOfRows(b, product, {height, 1}, batch[0], columns, [&](TileEmitter &one) {
        one.add({b.i64(0), steps, depth / unroll, unroll, LoopFacts().independently(runs)},
                one.leftFrom(rows), one.rightFrom(unmasked));
        if (constantOf(steps) != depth / unroll)
          one.add({b.mul(steps, b.i64(unroll)), count, depth, 1, LoopFacts().seldom()},
                  one.leftFrom(rows), one.rightFrom(inPlace(right)));
      });
    });
  });
}

} // namespace mlir::trv
