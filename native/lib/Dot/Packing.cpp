#include "Dot/Packing.h"

namespace mlir::trv {

PackedFactor::PackedFactor(Builder &b, const Factor &factor, int64_t batches, int64_t depth,
                           bool linesWhole)
    : factor(&factor), batches(batches), lineBytes(bytesOf(factor.type)), stepBytes(lineBytes) {
  // A tile reads a few whole lines at a time, but only a narrow strip of all steps.
  constexpr int64_t kCrowdedLines = 2048, kCrowdedSteps = 256;
  if (linesWhole)
    lineBytes = CostModel::paddedRow(stepBytes * depth, kCrowdedLines);
  else
    stepBytes = CostModel::paddedRow(lineBytes * factor.extent, kCrowdedSteps);
  batchBytes = linesWhole ? lineBytes * factor.extent : stepBytes * depth;
  buffer = BufferOp::create(b, b.getI64Type(), batches * batchBytes);
}

Value PackedFactor::addressOf(Builder &b, Value batch, Value line, Value k) const {
  Value offset = b.mul(batch, b.i64(batchBytes));
  offset = b.add(offset, b.mul(line, b.i64(lineBytes)));
  return b.add(buffer, b.add(offset, b.mul(k, b.i64(stepBytes))));
}

void PackedFactor::fill(Builder &b, Value count, int64_t depth, Value offset) const {
  Shape extents{batches, factor->extent, depth};
  Values counts{nullptr, factor->live, count};
  bool linesWhole = stepBytes < lineBytes;
  if (!linesWhole) {
    std::swap(extents[1], extents[2]);
    std::swap(counts[1], counts[2]);
  }
  b.nest(extents, counts, LoopFacts().inAnyOrder(), [&](ValueRange at) {
    Value line = at[linesWhole ? 1 : 2], k = at[linesWhole ? 2 : 1];
    Value element = factor->at(b, at[0], line, k);
    b.storeScratch(element, addressOf(b, at[0], line, b.add(offset, k)));
  });
}

Reach PackedFactor::reach() const {
  return [*this](Builder &b, Value batch, Value line, Value k) {
    return b.loadScratch(addressOf(b, batch, line, k), factor->type);
  };
}

PanelledFactor::PanelledFactor(Builder &b, const Factor &factor, int64_t batches, int64_t depth,
                               Width width, bool keepsAll, const CostModel &cpu)
    : keepsAll(keepsAll), factor(&factor), lineBytes(depth * bytesOf(factor.type)),
      // The last panel may be partly empty.
      batchBytes(int64_t(llvm::PowerOf2Ceil(factor.extent)) * lineBytes), width(width),
      usualLines(std::min(cpu.tunedLanes(width), factor.extent)), lines(b.i64(usualLines)) {
  if (cpu.scalable) {
    Value scale = LLVM::vscale::create(b, b.getI64Type());
    int64_t inScale = width.registers * CostModel::kBitsPerScale / width.bits;
    lines = b.minimum(b.mul(scale, b.i64(inScale)), b.i64(factor.extent), false);
  }
  buffer = BufferOp::create(b, b.getI64Type(), (keepsAll ? batches : 1) * batchBytes);
}

Value PanelledFactor::addressOf(Builder &b, Value start, Value k) const {
  return b.add(start, b.mul(k, b.mul(lines, b.i64(bytesOf(factor->type)))));
}

void PanelledFactor::forPanels(Builder &b, Value batch,
                               function_ref<void(const Panel &)> body) const {
  Value panels = b.quotientUp(factor->live, lines);
  bool areFull = constantOf(factor->live) == factor->extent && llvm::isPowerOf2_64(factor->extent);
  b.nest(factor->extent, panels, LoopFacts(), [&](ValueRange panel) {
    Value first = b.mul(panel[0], lines);
    Value offset = b.add(b.mul(batch, b.i64(batchBytes)), b.mul(first, b.i64(lineBytes)));
    body({batch, first, areFull ? lines : b.minimum(b.sub(factor->live, first), lines, false),
          keepsAll ? b.add(buffer, offset) : buffer});
  });
}

LoopOp PanelledFactor::overLines(Builder &b, const Panel &panel,
                                 function_ref<void(Value, Value)> body) const {
  auto lane = [&](Value index, ValueRange) {
    Value start = b.add(panel.start, b.mul(index, b.i64(bytesOf(factor->type))));
    return body(b.add(panel.first, index), start), Values();
  };
  LoopOp loop =
      b.loop(b.i64(0), panel.lines, factor->extent, {}, lane, LoopFacts().independently());
  loop.setUsually(usualLines);
  return loop;
}

void PanelledFactor::forLines(Builder &b, const Panel &panel,
                              function_ref<void(Value, Value)> body) const {
  LoopOp loop = overLines(b, panel, body);
  loop.setVector(true);
  loop.setWidth(ArrayRef{int32_t(width.registers), int32_t(width.bits)});
}

void PanelledFactor::clearIfPartial(Builder &b, const Panel &panel, Value count,
                                    Value offset) const {
  b.onlyIf(b.compare(arith::CmpIPredicate::ult, panel.lines, lines), [&] {
    forLines(b, whole(panel), [&](Value, Value start) {
      b.nest(lineBytes / bytesOf(factor->type), count, LoopFacts(), [&](ValueRange k) {
        b.storeScratch(b.zero(factor->type), addressOf(b, start, b.add(offset, k[0])));
      });
    });
  });
}

void PanelledFactor::fill(Builder &b, const Panel &panel, const Factor &step, Value count,
                          int64_t stepDepth, Value offset) const {
  // The copy is in the first cache, so it is the one to reach by strides.
  bool runsAlong = step.isAdjacentAlong && !step.isAdjacentAcross;
  LoopOp across = overLines(b, panel, [&](Value line, Value start) {
    auto element = [&](Value k, ValueRange) {
      b.storeScratch(step.at(b, panel.batch, line, k), addressOf(b, start, b.add(offset, k)));
      return Values();
    };
    b.loop(b.i64(0), count, stepDepth, {}, element, LoopFacts().independently())
        .setVector(runsAlong);
  });
  across.setVector(!runsAlong);
}

} // namespace mlir::trv
