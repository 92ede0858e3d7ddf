#include "Dot/MatrixUnit/WovenStrip.h"

namespace mlir::trv {

constexpr int64_t kLines = WeaveLinesOp::kLines, kGroup = WeaveLinesOp::kMostElements;
constexpr int64_t kTiles = MatrixProductOp::kRowTiles;
static_assert(kLines - 1 <= RowTable::kRepeats);

bool WovenStrip::isPossible(const Product &product, MatrixUnit unit) {
  return unit.side == kLines && product.depth() >= unit.turn() && RowTable::isPossible(product) &&
         bytesOf(product.left.unextended().type) == product.left.planes();
}

WovenStrip::WovenStrip(Builder &before, const Product &product, MatrixUnit unit, int64_t steps,
                       bool keepsAll)
    : keepsAll(keepsAll), sliceBytes(kLines * unit.depth),
      // `trv.matrix_product` loads one slice more than it multiplies.
      tileBytes((kLines * steps * product.depth()) + CostModel::kLineBytes),
      rowBytes(steps * product.depth() * product.left.planes()),
      table(before, product, steps, /*crowded=*/0), planes(product.left.planes()),
      planeBytes(std::max(keepsAll ? product.left.extent / kLines : 0, kTiles) * tileBytes),
      unused(product.right.zeroFrom ? product.right.zeroFrom : before.i64(product.depth())),
      buffer(BufferOp::create(before, before.getI64Type(), planes * planeBytes)) {}

Values WovenStrip::planesOf(Builder &b, Value row) const {
  Value offset = b.mul(b.quotient(row, b.i64(kLines)), b.i64(keepsAll ? tileBytes : 0));
  return llvm::map_to_vector(llvm::seq(planes), [&](int64_t plane) {
    return b.add(b.add(buffer, offset), b.i64(plane * planeBytes));
  });
}

void WovenStrip::weave(Builder &b, Value batch, Value row, Value rows) const {
  auto planesAt = [&](Value offset) {
    return llvm::map_to_vector(planesOf(b, row), [&](Value plane) { return b.add(plane, offset); });
  };
  b.nest({kTiles, table.steps}, {b.quotientUp(rows, b.i64(kLines)), table.stretches(b)},
         LoopFacts(), [&](ValueRange at) {
           Value offset = table.offsetOf(b, at[1]);
           Value count = b.sub(table.endOf(b, at[1]), offset);
           Values starts =
               table.startsOf(b, at[1], batch, b.add(row, b.mul(at[0], b.i64(kLines))), kLines);
           int64_t groups = llvm::divideCeilSigned(rowBytes / planes, kGroup);
           b.nest(groups, b.quotientUp(count, b.i64(kGroup)), LoopFacts(), [&](ValueRange group) {
             Value first = b.mul(group[0], b.i64(kGroup));
             Values lines = llvm::map_to_vector(
                 starts, [&](Value start) { return b.add(start, b.mul(first, b.i64(planes))); });
             Value place =
                 b.add(b.mul(at[0], b.i64(tileBytes)), b.mul(b.add(offset, first), b.i64(kLines)));
             WeaveLinesOp::create(b, lines, b.minimum(b.sub(count, first), b.i64(kGroup), false),
                                  planesAt(place));
           });
         });
}

} // namespace mlir::trv
