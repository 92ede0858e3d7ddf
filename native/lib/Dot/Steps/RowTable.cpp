#include "Dot/Steps/RowTable.h"

namespace mlir::trv {

constexpr int64_t kEntryBytes = 8;

static Value load(Builder &b, Value address) { return b.loadScratch(address, b.getI64Type()); }

bool RowTable::isPossible(const Product &product) {
  return product.loadsMayWait && product.left.liesInRuns() && product.left.isLoadedWhole();
}

RowTable::RowTable(Builder &before, const Product &product, int64_t steps, int64_t crowded)
    : plain(product.left.unextended()), steps(steps), batches(product.batches()),
      depth(product.depth()), crowded(crowded),
      copy(before, plain, batches, steps * depth, /*linesWhole=*/true) {
  auto newBuffer = [&](int64_t bytes) {
    return BufferOp::create(before, before.getI64Type(), bytes);
  };
  table = newBuffer(((steps * batches * (plain.extent + kRepeats)) + kSpare) * kEntryBytes);
  offsets = newBuffer((steps + 1) * kEntryBytes);
  ends = newBuffer(steps * kEntryBytes);
  counter = newBuffer(kEntryBytes);
  before.storeScratch(before.i64(0), offsets);
  if (Value other = plain.maskedRunValue()) {
    int64_t bytes = bytesOf(plain.type);
    maskedRow = newBuffer(depth * bytes);
    before.nest(depth, {}, LoopFacts().inAnyOrder(), [&](ValueRange k) {
      before.storeScratch(other, before.add(maskedRow, before.mul(k[0], before.i64(bytes))));
    });
  }
}

Value RowTable::entry(Builder &b, Value stretch, Value batch, Value row) const {
  Value block = b.add(b.mul(stretch, b.i64(batches)), batch);
  return b.add(b.add(table, b.mul(block, b.i64((plain.extent + kRepeats) * kEntryBytes))),
               b.mul(row, b.i64(kEntryBytes)));
}

Value RowTable::placeOfOffset(Builder &b, Value stretch) const {
  return b.add(offsets, b.mul(stretch, b.i64(kEntryBytes)));
}

void RowTable::fill(Builder &b, Value stretch, function_ref<Value(Value, Value)> start) const {
  b.nest(
      {batches, plain.extent}, {nullptr, plain.live}, LoopFacts().inAnyOrder(),
      [&](ValueRange at) { b.storeScratch(start(at[0], at[1]), entry(b, stretch, at[0], at[1])); });
}

Values RowTable::startsOf(Builder &b, Value stretch, Value batch, Value row, size_t rows) const {
  Value first = entry(b, stretch, batch, row);
  return llvm::map_to_vector(llvm::seq<int64_t>(int64_t(rows)), [&](int64_t line) {
    return load(b, b.add(first, b.i64(line * kEntryBytes)));
  });
}

/// Judged by the first two rows. A wrong answer only costs time.
Value RowTable::isCrowded(Builder &b, Value stretch) const {
  Values starts = startsOf(b, stretch, b.i64(0), b.i64(0), 2);
  Value apart = b.add(b.sub(starts[1], starts[0]), b.i64(CostModel::kLineBytes / 2));
  Value isFar = b.compare(arith::CmpIPredicate::uge, apart, b.i64(CostModel::kLineBytes));
  Value inWay = b.bitAnd(apart, b.i64(crowded - 1));
  return b.bitAnd(isFar, b.compare(arith::CmpIPredicate::ult, inWay, b.i64(CostModel::kLineBytes)));
}

Value RowTable::continues(Builder &b, Value stretch) const {
  Value last = b.sub(stretch, b.i64(1));
  Value length = b.sub(load(b, placeOfOffset(b, stretch)), load(b, placeOfOffset(b, last)));
  Value bytes = b.mul(length, b.i64(bytesOf(plain.type)));
  auto overRows = [&](Value batch, ValueRange sofar) {
    auto compare = [&](Value row, ValueRange differences) {
      Value end = b.add(load(b, entry(b, last, batch, row)), bytes);
      return Values{b.bitOr(b.sub(load(b, entry(b, stretch, batch, row)), end), differences[0])};
    };
    return b.firstOf(plain.live, plain.extent, sofar, compare, LoopFacts().inAnyOrder());
  };
  Value differences = b.blockLoop(batches, b.i64(0), overRows, LoopFacts())[0];
  return b.compare(arith::CmpIPredicate::eq, differences, b.i64(0));
}

void RowTable::take(Builder &b, Gathered before, Value count, Value unused) const {
  Value isFirst = b.compare(arith::CmpIPredicate::eq, before.steps, b.i64(0));
  Value stretch = b.select(isFirst, b.i64(0), load(b, counter));
  fill(b, stretch, [&](Value batch, Value row) {
    auto [start, isRead] = plain.runOf(b, batch, row);
    return maskedRow ? b.select(isRead, start, maskedRow) : start;
  });
  Value isRagged = b.compare(arith::CmpIPredicate::ugt, count, plain.unmasked);
  Value readable = count;
  if (unused) {
    Value isEnough = b.compare(arith::CmpIPredicate::ule, unused, plain.unmasked);
    readable = b.select(b.bitAnd(isRagged, isEnough), plain.unmasked, count);
    isRagged = b.compare(arith::CmpIPredicate::ugt, readable, plain.unmasked);
  }
  b.onlyIf(crowded ? b.bitOr(isRagged, isCrowded(b, stretch)) : isRagged, [&] {
    copy.fill(b, count, depth, before.depth);
    fill(b, stretch,
         [&](Value batch, Value row) { return copy.addressOf(b, batch, row, before.depth); });
  });
  b.nest(batches, {}, LoopFacts(), [&](ValueRange batch) {
    Value end = entry(b, stretch, batch[0], plain.live);
    Value last =
        load(b, entry(b, stretch, batch[0], b.sub(b.maximum(plain.live, b.i64(1)), b.i64(1))));
    for (int64_t row : llvm::seq(kRepeats))
      b.storeScratch(last, b.add(end, b.i64(row * kEntryBytes)));
  });
  Value joins = b.branch(
      isFirst, [&] { return Values{b.boolean(false)}; },
      [&] {
        Value follows = continues(b, stretch);
        if (!unused)
          return Values{follows};
        Value end = endOf(b, b.sub(stretch, b.i64(1)));
        return Values{b.bitAnd(follows, b.compare(arith::CmpIPredicate::eq, end, before.depth))};
      })[0];
  Value all = b.select(joins, stretch, b.add(stretch, b.i64(1)));
  if (unused)
    b.storeScratch(b.add(before.depth, readable),
                   b.add(ends, b.mul(b.sub(all, b.i64(1)), b.i64(kEntryBytes))));
  b.storeScratch(all, counter);
  b.storeScratch(b.add(before.depth, count), placeOfOffset(b, all));
}

Value RowTable::stretches(Builder &b) const { return steps == 1 ? b.i64(1) : load(b, counter); }

Value RowTable::endOf(Builder &b, Value stretch) const {
  return load(b, b.add(ends, b.mul(stretch, b.i64(kEntryBytes))));
}

Value RowTable::offsetOf(Builder &b, Value stretch) const {
  return load(b, placeOfOffset(b, stretch));
}

} // namespace mlir::trv
