#include "Dot/Tiles.h"

#include "Analysis/Strides.h"

namespace mlir::trv {

/// After unrolling, `(8 * step + 3) / 8` is `step`, and the remainder is 3.
static void foldDivisions(LoopOp loop) {
  for (Operation &op : loop.getBody()->without_terminator()) {
    std::optional<int64_t> divisor = divisorOf(&op);
    StrideAnalysis analysis(loop);
    if (!divisor || !analysis.cannotWrap(op.getOperand(0)))
      continue;
    int64_t stride = *analysis.constantStride(op.getOperand(0), StrideAnalysis::Exact);
    std::optional<int64_t> start = analysis.constantStart(op.getOperand(0));
    if (!start || stride % *divisor)
      continue;
    Builder b(&op);
    Type type = op.getResult(0).getType();
    Value steps = b.mul(b.convert(loop.getIndex(), type), b.integer(type, stride / *divisor));
    op.getResult(0).replaceAllUsesWith(isRemainder(&op)
                                           ? b.integer(type, *start % *divisor)
                                           : b.add(steps, b.integer(type, *start / *divisor)));
  }
}

Tile chooseTile(const Product &product, const CostModel &cpu) {
  return cpu.chooseTile(product.left.extent, product.right.extent, product.depth(),
                        product.right.type.getIntOrFloatBitWidth(),
                        product.sumType().getIntOrFloatBitWidth());
}

Reach inPlace(const Factor &factor) {
  return [&](Builder &b, Value batch, Value line, Value k) { return factor.at(b, batch, line, k); };
}

Value atLeastOnce(Builder &b, Value count) { return b.maximum(count, b.i64(1)); }

TileEmitter::TileEmitter(Builder &b, const Product &product, Value batch, ValueRange rows,
                         ValueRange columns)
    : batch(batch), rows(rows), columns(columns), b(b), product(product) {
  for (Value row : rows)
    for (Value column : columns)
      sums.push_back(product.initial(b, batch, row, column));
}

TileEmitter::Operand TileEmitter::leftFrom(const Reach &left) const {
  return [this, left](size_t line, Value k, int64_t later) {
    return left(b, batch, rows[line], b.add(k, b.i64(later)));
  };
}

TileEmitter::Operand TileEmitter::rightFrom(const Reach &right) const {
  return [this, right](size_t line, Value k, int64_t later) {
    return right(b, batch, columns[line], b.add(k, b.i64(later)));
  };
}

Values TileEmitter::rowAt(const Operand &right, Value k, int64_t later) const {
  return llvm::map_to_vector(llvm::seq(columns.size()),
                             [&](size_t line) { return right(line, k, later); });
}

LoopOp TileEmitter::carry(Value begin, Value end, int64_t extent, LoopFacts facts,
                          function_ref<void(Value)> body) {
  auto iteration = [&](Value index, ValueRange carried) {
    sums = carried;
    body(index);
    return sums;
  };
  LoopOp loop = b.loop(begin, end, extent, Values(sums), iteration, facts);
  sums = loop.getResults();
  return loop;
}

void TileEmitter::repeat(Value count, int64_t extent, function_ref<void(Value)> body) {
  carry(b.i64(0), atLeastOnce(b, count), extent, LoopFacts(), body);
}

void TileEmitter::add(const Stretch &stretch, const Operand &left, const Operand &right,
                      Prefetch prefetch) {
  LoopOp loop = carry(stretch.begin, stretch.end, stretch.extent, stretch.facts, [&](Value turn) {
    Value first = b.mul(turn, b.i64(stretch.unroll));
    Values coming;
    for (int64_t n : llvm::seq(stretch.unroll)) {
      Values rights = coming.empty() ? rowAt(right, first, n) : std::exchange(coming, {});
      Value *sum = sums.begin();
      for (size_t line : llvm::seq(rows.size())) {
        // After the first row, since the last step may still be reading those registers.
        if (line == std::min<size_t>(1, rows.size() - 1) && loadsAhead && n + 1 < stretch.unroll)
          coming = rowAt(right, first, n + 1);
        Value scalar = left(line, first, n);
        for (Value element : rights) {
          *sum = MultiplyAddOp::create(b, sum->getType(), scalar, element, *sum);
          ++sum;
        }
        if (prefetch)
          prefetch(turn, (n * rows.size()) + line);
      }
    }
  });
  if (product.right.period > 1)
    foldDivisions(loop);
}

void TileEmitter::clearUnless(Value condition) {
  for (Value &sum : sums)
    sum = b.select(condition, sum, b.zero(sum.getType()));
}

void TileEmitter::finish() {
  const Value *sum = sums.begin();
  for (Value row : rows)
    for (Value column : columns)
      product.finish(b, batch, row, column, *sum++);
}

void forTilesOfRows(Builder &b, const Product &product, ArrayRef<int64_t> heights, Value batch,
                    ValueRange columns, function_ref<void(TileEmitter &)> body) {
  b.cover(product.left.live, product.left.extent, heights, [&](ValueRange rows) {
    TileEmitter tile(b, product, batch, rows, columns);
    body(tile);
    tile.finish();
  });
}

void forTilesOfColumns(Builder &b, const Product &product, Tile tile, bool fixesWidth,
                       function_ref<void(ValueRange)> body) {
  const Factor &right = product.right;
  if (!tile.registers)
    return b.cover(right.live, right.extent, {tile.columns, 1}, body);
  auto strip = [&](Value column, ValueRange) { return body(column), Values(); };
  LoopOp loop = b.loop(b.i64(0), right.live, right.extent, {}, strip, LoopFacts().independently());
  loop.setVector(true);
  if (fixesWidth)
    loop.setWidth(
        ArrayRef{int32_t(tile.registers), int32_t(product.sumType().getIntOrFloatBitWidth())});
}

} // namespace mlir::trv
