#include "Dot/MatrixUnit/TilePacking.h"

namespace mlir::trv {

constexpr int64_t kWordBytes = 8;

void inParts(Builder &b, const Factor &factor, int64_t size,
             function_ref<void(Value, Value)> body) {
  bool areFull = constantOf(factor.live).value_or(1) % size == 0;
  Value parts = b.quotientUp(factor.live, b.i64(size));
  b.nest(llvm::divideCeilSigned(factor.extent, size), parts, LoopFacts(), [&](ValueRange part) {
    Value first = b.mul(part[0], b.i64(size));
    body(first, areFull ? b.i64(size) : b.minimum(b.sub(factor.live, first), b.i64(size), false));
  });
}

TiledFactor::TiledFactor(Builder &b, const Factor &factor, MatrixUnit unit, int64_t panelLines,
                         int64_t batches, int64_t depth)
    : panelLines(panelLines), sliceBytes(panelLines * unit.depth),
      // `trv.matrix_product` loads one slice more than it multiplies.
      panelBytes((std::max(depth, unit.turn()) / unit.depth + 1) * sliceBytes), factor(&factor),
      unit(unit), batches(batches),
      planeBytes(llvm::divideCeilSigned(factor.extent, panelLines) * panelBytes),
      buffer(BufferOp::create(b, b.getI64Type(), batches * factor.planes() * planeBytes)) {}

Values TiledFactor::startsOf(Builder &b, Value batch, Value line) const {
  Value offset = b.mul(batch, b.i64(factor->planes() * planeBytes));
  offset = b.add(offset, b.mul(b.quotient(line, b.i64(panelLines)), b.i64(panelBytes)));
  return llvm::map_to_vector(llvm::seq(factor->planes()), [&](int64_t plane) {
    return b.add(buffer, b.add(offset, b.i64(plane * planeBytes)));
  });
}

void TiledFactor::storeWord(Builder &b, Value bytes, Value start, Value slice, Value line,
                            int64_t word) const {
  Value offset = b.add(b.mul(slice, b.i64(sliceBytes)), b.mul(line, b.i64(unit.depth)));
  b.storeScratch(bytes, b.add(start, b.add(offset, b.i64(word * kWordBytes))));
}

Values TiledFactor::bytesOfElement(Builder &b, Value element) const {
  Value low = b.convert(element, b.getI8Type());
  if (factor->planes() == 1)
    return {low};
  Value high = arith::ShRUIOp::create(b, element, b.integer(element.getType(), 8));
  return {b.convert(high, b.getI8Type()), low};
}

/// The first is the lowest.
static Value concatenate(Builder &b, ArrayRef<Value> parts) {
  if (parts.size() == 1)
    return parts.front();
  size_t half = parts.size() / 2;
  Value low = concatenate(b, parts.take_front(half)), high = concatenate(b, parts.drop_front(half));
  Type wide = b.getIntegerType(2 * low.getType().getIntOrFloatBitWidth());
  return ConcatenateOp::create(b, wide, low, high);
}

/// Vectors run across the lines, and eight of them are woven into one of words.
void TiledFactor::fillAcross(Builder &b, const Part &part) const {
  auto fillSlice = [&](Value slice, Value line, bool isMasked) {
    std::optional<int64_t> known = constantOf(slice);
    for (int64_t word : llvm::seq(unit.depth / kWordBytes)) {
      SmallVector<Values> planes(factor->planes());
      for (int64_t place : llvm::seq(word * kWordBytes, (word + 1) * kWordBytes)) {
        Value k = b.add(b.mul(slice, b.i64(unit.depth)), b.i64(place));
        Value number = b.add(part.firstLine, line);
        Value element = known && (*known * unit.depth) + place >= part.depth ? b.zero(factor->type)
                        : isMasked ? factor->at(b, part.batch, number, k)
                                   : factor->unmaskedAt(b, part.batch, number, k);
        for (auto [plane, byte] : llvm::zip_equal(planes, bytesOfElement(b, element)))
          plane.push_back(byte);
      }
      for (auto [bytes, start] : llvm::zip_equal(planes, part.starts))
        storeWord(b, concatenate(b, bytes), start, slice, line, word);
    }
  };
  LoopFacts facts = LoopFacts().inAnyOrder();
  if (part.depth < unit.turn())
    return b.nest(part.mostLines, part.lines, facts, [&](ValueRange line) {
      for (int64_t slice : llvm::seq(unit.turn() / unit.depth))
        fillSlice(b.i64(slice), line[0], /*isMasked=*/true);
    });
  // A slice at a time, so that each line of memory is used up before the next.
  auto fillSlices = [&](Value begin, Value end, bool isMasked) {
    auto turn = [&](Value slice, ValueRange) {
      b.nest(part.mostLines, part.lines, isMasked ? facts.seldom() : facts,
             [&](ValueRange line) { fillSlice(slice, line[0], isMasked); });
      return Values();
    };
    if (!isEqualConstantIntOrValue(begin, end))
      b.loop(begin, end, part.depth / unit.depth, {}, turn,
             isMasked ? LoopFacts().seldom() : LoopFacts());
  };
  Value steady = b.minimum(b.quotient(factor->unmasked, b.i64(unit.depth)), part.slices, false);
  fillSlices(b.i64(0), steady, /*isMasked=*/false);
  fillSlices(steady, part.slices, /*isMasked=*/true);
}

/// Vectors run along the lines into a plain copy, whose words are aligned and can be transposed.
void TiledFactor::fillAlong(Builder &b, const Part &part) const {
  constexpr int64_t kCrowdedLines = 512;
  int64_t lineBytes = CostModel::paddedRow(part.depth, kCrowdedLines);
  Values copies = llvm::map_to_vector(part.starts, [&](Value) -> Value {
    return BufferOp::create(b, b.getI64Type(), lineBytes * part.mostLines);
  });
  auto inCopy = [&](Value copy, Value line, Value k) {
    return b.add(copy, b.add(b.mul(line, b.i64(lineBytes)), k));
  };
  LoopFacts facts = LoopFacts().inAnyOrder();
  Value count = b.mul(part.slices, b.i64(unit.depth));
  b.nest({part.mostLines, part.depth}, {part.lines, count}, facts, [&](ValueRange at) {
    Value element = factor->at(b, part.batch, b.add(part.firstLine, at[0]), at[1]);
    for (auto [byte, copy] : llvm::zip_equal(bytesOfElement(b, element), copies))
      b.storeScratch(byte, inCopy(copy, at[0], at[1]));
  });
  for (auto [copy, start] : llvm::zip_equal(copies, part.starts)) {
    auto transposeSlice = [&, copy = copy, start = start](ValueRange slice) {
      auto transposeLine = [&](Value line, ValueRange) {
        for (int64_t word : llvm::seq(unit.depth / kWordBytes)) {
          Value k = b.add(b.mul(slice[0], b.i64(unit.depth)), b.i64(word * kWordBytes));
          storeWord(b, b.loadScratch(inCopy(copy, line, k), b.getI64Type()), start, slice[0], line,
                    word);
        }
        return Values();
      };
      // The copy is in the first cache, so it is the one to reach by strides.
      b.loop(b.i64(0), part.lines, part.mostLines, {}, transposeLine, LoopFacts().independently())
          .setVector(true);
    };
    b.nest(part.depth / unit.depth, part.slices, LoopFacts(), transposeSlice);
  }
}

void TiledFactor::fill(Builder &b, Value count, int64_t depth, Value offset) const {
  bool isAcross = depth < unit.turn() || (factor->isAdjacentAcross && !factor->isAdjacentAlong);
  Value slices = b.quotient(count, b.i64(unit.depth));
  Value skipped = b.mul(offset, b.i64(panelLines));
  b.nest(batches, {}, LoopFacts(), [&](ValueRange batch) {
    inParts(b, *factor, panelLines, [&](Value first, Value lines) {
      Part part{batch[0], first, lines, slices, std::min(panelLines, factor->extent), depth, {}};
      for (Value start : startsOf(b, batch[0], first))
        part.starts.push_back(b.add(start, skipped));
      isAcross ? fillAcross(b, part) : fillAlong(b, part);
    });
  });
}

} // namespace mlir::trv
