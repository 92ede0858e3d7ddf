#include "Dot/Steps/RowsInPlace.h"

namespace mlir::trv {

constexpr int64_t kEntryBytes = 8;

static Value load(Builder &b, Value address) { return b.loadScratch(address, b.getI64Type()); }

bool RowsInPlace::isPossible(const Product &product) {
  return product.loadsMayWait && product.left.liesInRuns() && product.left.isLoadedWhole();
}

RowsInPlace::RowsInPlace(Builder &before, const Product &product, int64_t steps,
                         const CostModel &cpu)
    : product(product), cpu(cpu), plain(product.left.unextended()), steps(steps),
      copy(before, plain, product.batches(), steps * product.depth(), /*linesWhole=*/true) {
  auto newBuffer = [&](int64_t bytes) { return BufferOp::create(before, before.getI64Type(), bytes); };
  // Prefetches read up to a tile's entries past the last row.
  table = newBuffer(((steps * product.batches()) + 1) * std::max<int64_t>(plain.extent, 2) * kEntryBytes);
  offsets = newBuffer((steps + 1) * kEntryBytes);
  stretches = newBuffer(kEntryBytes);
  before.storeScratch(before.i64(0), offsets);
  if (Value other = plain.maskedRunValue()) {
    int64_t bytes = bytesOf(plain.type);
    maskedRow = newBuffer(product.depth() * bytes);
    before.nest(product.depth(), {}, LoopFacts().inAnyOrder(), [&](ValueRange k) {
      before.storeScratch(other, before.add(maskedRow, before.mul(k[0], before.i64(bytes))));
    });
  }
}

Value RowsInPlace::entry(Builder &b, Value stretch, Value batch, Value row) const {
  Value block = b.add(b.mul(stretch, b.i64(product.batches())), batch);
  return b.add(b.add(table, b.mul(block, b.i64(plain.extent * kEntryBytes))),
               b.mul(row, b.i64(kEntryBytes)));
}

Value RowsInPlace::offsetOf(Builder &b, Value stretch) const {
  return b.add(offsets, b.mul(stretch, b.i64(kEntryBytes)));
}

void RowsInPlace::fillTable(Builder &b, Value stretch, function_ref<Value(Value, Value)> start) const {
  b.nest({product.batches(), plain.extent}, {nullptr, plain.live}, LoopFacts().inAnyOrder(),
         [&](ValueRange at) { b.storeScratch(start(at[0], at[1]), entry(b, stretch, at[0], at[1])); });
}

Values RowsInPlace::startsOf(Builder &b, Value stretch, Value batch, Value row, size_t rows) const {
  Value first = entry(b, stretch, batch, row);
  return llvm::map_to_vector(llvm::seq<int64_t>(int64_t(rows)), [&](int64_t line) {
    return load(b, b.add(first, b.i64(line * kEntryBytes)));
  });
}

/// Judged by the first two rows. A wrong answer only costs time.
Value RowsInPlace::isCrowded(Builder &b, Value stretch) const {
  Values starts = startsOf(b, stretch, b.i64(0), b.i64(0), 2);
  Value apart = b.add(b.sub(starts[1], starts[0]), b.i64(CostModel::kLineBytes / 2));
  Value isFar = b.compare(arith::CmpIPredicate::uge, apart, b.i64(CostModel::kLineBytes));
  Value inWay = b.bitAnd(apart, b.i64(cpu.crowdedStride(plain.extent) - 1));
  return b.bitAnd(isFar, b.compare(arith::CmpIPredicate::ult, inWay, b.i64(CostModel::kLineBytes)));
}

Value RowsInPlace::continues(Builder &b, Value stretch) const {
  Value last = b.sub(stretch, b.i64(1));
  Value length = b.sub(load(b, offsetOf(b, stretch)), load(b, offsetOf(b, last)));
  Value bytes = b.mul(length, b.i64(bytesOf(plain.type)));
  auto overRows = [&](Value batch, ValueRange sofar) {
    auto compare = [&](Value row, ValueRange differences) {
      Value end = b.add(load(b, entry(b, last, batch, row)), bytes);
      return Values{b.bitOr(b.sub(load(b, entry(b, stretch, batch, row)), end), differences[0])};
    };
    return b.firstOf(plain.live, plain.extent, sofar, compare, LoopFacts().inAnyOrder());
  };
  Value differences = b.blockLoop(product.batches(), b.i64(0), overRows, LoopFacts())[0];
  return b.compare(arith::CmpIPredicate::eq, differences, b.i64(0));
}

void RowsInPlace::take(Builder &b, Gathered before, Value count) const {
  Value isFirst = b.compare(arith::CmpIPredicate::eq, before.steps, b.i64(0));
  Value stretch = b.select(isFirst, b.i64(0), load(b, stretches));
  fillTable(b, stretch, [&](Value batch, Value row) {
    auto [start, isRead] = plain.runOf(b, batch, row);
    return maskedRow ? b.select(isRead, start, maskedRow) : start;
  });
  Value isRagged = b.compare(arith::CmpIPredicate::ugt, count, plain.unmasked);
  b.onlyIf(b.bitOr(isRagged, isCrowded(b, stretch)), [&] {
    copy.fill(b, count, product.depth(), before.depth);
    fillTable(b, stretch,
              [&](Value batch, Value row) { return copy.addressOf(b, batch, row, before.depth); });
  });
  Value joins = b.branch(
      isFirst, [&] { return Values{b.boolean(false)}; },
      [&] { return Values{continues(b, stretch)}; })[0];
  Value all = b.select(joins, stretch, b.add(stretch, b.i64(1)));
  b.storeScratch(all, stretches);
  b.storeScratch(b.add(before.depth, count), offsetOf(b, all));
}

/// Of the rows that come next: this tile's in the next stretch, or the next tile's in the first.
void RowsInPlace::prefetchStarts(Builder &b, TileEmitter &tile, Value stretch, Value count) const {
  Value next = b.add(stretch, b.i64(1)), below = b.add(tile.rows.back(), b.i64(1));
  Value goesOn = b.compare(arith::CmpIPredicate::ult, next, count);
  below = b.select(b.compare(arith::CmpIPredicate::ult, below, plain.live), below, b.i64(0));
  for (Value start : startsOf(b, b.select(goesOn, next, b.i64(0)), tile.batch,
                              b.select(goesOn, tile.rows[0], below), tile.rows.size()))
    PrefetchOp::create(b, start);
}

void RowsInPlace::multiply(Builder &b, TileEmitter &tile, int64_t unroll,
                           const TileEmitter::Operand &right,
                           TileEmitter::Prefetch prefetch) const {
  Value count = steps == 1 ? b.i64(1) : load(b, stretches);
  tile.repeat(count, steps, [&](Value stretch) {
    Value offset = load(b, offsetOf(b, stretch));
    Value end = load(b, offsetOf(b, b.add(stretch, b.i64(1))));
    Values starts = startsOf(b, stretch, tile.batch, tile.rows[0], tile.rows.size());
    if (prefetch)
      prefetchStarts(b, tile, stretch, count);
    auto prefetchRows = [&](Value turn, size_t part) {
      prefetch(b.add(b.quotient(offset, b.i64(unroll)), turn), part);
      // Late in the turn, when those first lines have come.
      size_t line = part - (unroll / 2 * starts.size());
      if (line >= starts.size())
        return;
      Value address = b.add(starts[line], b.mul(turn, b.i64(unroll * bytesOf(plain.type))));
      PrefetchOp::create(b, b.add(address, b.i64(3 * CostModel::kLineBytes / 2)));
    };
    auto leftAt = [&](size_t line, Value k, int64_t later) {
      return product.left.inRun(b, starts[line], b.add(k, b.i64(later)));
    };
    auto rightAt = [&](size_t line, Value k, int64_t later) {
      return right(line, b.add(offset, k), later);
    };
    Value turns = atLeastOnce(b, b.quotient(b.sub(end, offset), b.i64(unroll)));
    tile.add({b.i64(0), turns, steps * product.depth() / unroll, unroll, LoopFacts().independently()},
             leftAt, rightAt, prefetch ? TileEmitter::Prefetch(prefetchRows) : nullptr);
  });
}

} // namespace mlir::trv
