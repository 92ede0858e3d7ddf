#include "Dot/Steps/Lookahead.h"

#include "Analysis/Strides.h"
#include "Rewriting/Guesses.h"

namespace mlir::trv {

/// The values of the loop's body that change by its next step, for `guessWith`.
static IRMapping inNextStep(Builder &b, scf::ForOp loop) {
  IRMapping now, next;
  for (Operation &op : *loop.getBody())
    if (!isa<arith::ArithDialect>(op.getDialect()))
      for (Value result : op.getResults())
        next.map(result, Value());
  for (auto [carried, yielded] : llvm::zip_equal(loop.getRegionIterArgs(), loop.getYieldedValues()))
    next.map(carried, guessWith(b, yielded, now));
  next.map(loop.getInductionVar(), b.add(loop.getInductionVar(), loop.getStep()));
  return next;
}

/// Unless it clashes with a store, a load reads where it is told to. So the guards between `loop`
/// and `end` are taken to pass.
static IRMapping pastGuards(Builder &b, scf::ForOp loop, Operation *end) {
  IRMapping known;
  for (Operation *op = loop->getNextNode(); !op->isAncestor(end); op = op->getNextNode())
    if (auto guard = dyn_cast<scf::IfOp>(op))
      for (OpResult result : guard.getResults())
        known.map(result,
                  guessWith(b, guard.elseYield().getOperand(result.getResultNumber()), known));
  return known;
}

SmallVector<ResultBlock> foreseeResults(DotOp dot, scf::ForOp loop) {
  BufferOp sums = sumsOf(dot);
  LoadOp reader;
  for (Operation *op = loop->getNextNode(); op && !reader; op = op->getNextNode())
    op->walk([&](LoadOp load) {
      if (!reader && bufferOf(load.getAddress()) == sums)
        reader = load;
    });
  auto columns = reader ? dyn_cast<LoopOp>(reader->getParentOp()) : nullptr;
  auto rows = columns ? dyn_cast<LoopOp>(columns->getParentOp()) : nullptr;
  if (!rows || rows.getLength() != dot.getExtents()[DotOp::Row] ||
      columns.getLength() != dot.getExtents()[DotOp::Column])
    return {};

  SmallVector<ResultBlock> blocks;
  Builder b(loop);
  IRMapping guards = pastGuards(b, loop, rows);
  StrideAnalysis down(rows), across(columns);
  for (Operation &op : *columns.getBody()) {
    OpOperand *address = addressOperand(&op);
    if (!address || bufferOf(address->get()) || !down.varies(address->get()) ||
        spacingOf(&op, across) != Spacing::Adjacent)
      continue;
    auto startOf = [&](int64_t row) {
      IRMapping known = guards;
      known.map(rows.getIndex(), b.i64(row));
      known.map(columns.getIndex(), b.i64(0));
      return guessWith(b, address->get(), known);
    };
    if (Value first = startOf(0), second = startOf(1); first && second)
      blocks.push_back({first, b.sub(second, first), accessBytes(&op)});
  }
  return blocks;
}

void foreseeNextStep(DotOp dot, Factor &factor) {
  auto loop = dyn_cast<scf::ForOp>(dot->getParentOp());
  if (!loop || !factor.streamedBytes || factor.period > 1 ||
      factor.isAdjacentAcross == factor.isAdjacentAlong)
    return;
  Builder b(dot);
  Value zero = b.i64(0), one = b.i64(1), first = factor.streamedAt(b, zero, zero);
  Value second =
      factor.isAdjacentAlong ? factor.streamedAt(b, one, zero) : factor.streamedAt(b, zero, one);
  IRMapping next = inNextStep(b, loop);
  first = isInvariant(first, loop) ? nullptr : guessWith(b, first, next);
  second = first ? guessWith(b, second, next) : nullptr;
  if (!second)
    return;
  factor.nextStart = first;
  factor.nextDistance = b.select(isLastStep(b, loop), zero, b.sub(second, first));
}

std::optional<Runs> shareOfNextSteps(Builder &b, const Factor &factor, int64_t depth, Value column,
                                     int64_t lanes, int64_t columns) {
  if (!factor.nextStart)
    return std::nullopt;
  int64_t bytes = factor.streamedBytes * (factor.isAdjacentAlong ? depth : factor.extent);
  Value along =
      arith::ShRUIOp::create(b, b.mul(column, b.i64(bytes)), b.i64(llvm::Log2_64_Ceil(columns)));
  return Runs{b.add(factor.nextStart, along), factor.nextDistance,
              factor.isAdjacentAlong ? factor.extent : depth,
              llvm::divideCeilSigned(bytes * lanes, columns)};
}

std::optional<Runs> panelOf(Builder &b, const Factor &first, int64_t depth, Value line,
                            int64_t lanes) {
  if (!first.nextStart)
    return std::nullopt;
  // From the first line, since a later one may not be live.
  Value zero = b.i64(0), one = b.i64(1), origin = first.streamedAt(b, zero, zero);
  Value byLine = b.sub(first.streamedAt(b, one, zero), origin);
  Value distance = first.isAdjacentAlong ? byLine : b.sub(first.streamedAt(b, zero, one), origin);
  Value isLive = b.compare(arith::CmpIPredicate::ult, line, first.live);
  return Runs{b.select(isLive, b.add(origin, b.mul(line, byLine)), first.nextStart),
              b.select(isLive, distance, first.nextDistance), first.isAdjacentAlong ? lanes : depth,
              first.streamedBytes * (first.isAdjacentAlong ? depth : lanes)};
}

void Fetch::emit(Builder &b, Value turn) const {
  Value address = b.add(runs.start, b.mul(turn, step));
  for (int64_t run : llvm::seq(runs.count))
    b.prefetch(b.add(address, b.mul(runs.distance, b.i64(run))), runs.bytes);
}

std::optional<Fetch> partOf(Builder &b, const Runs &runs, Value tile, int64_t tiles, int64_t turns,
                            const CostModel &cpu) {
  auto lines = [](int64_t bytes) { return llvm::divideCeilSigned(bytes, CostModel::kLineBytes); };
  // A turn takes a whole run, or else the next piece of each of a few.
  int64_t few = llvm::divideCeilSigned(runs.count, tiles);
  int64_t piece = llvm::divideCeilSigned(runs.bytes, turns);
  bool takesWhole = few <= turns && lines(runs.bytes) <= few * lines(piece);
  if ((takesWhole ? lines(runs.bytes) : few * lines(piece)) > cpu.outstandingMisses() / 2)
    return std::nullopt;
  // The tiles that are left over repeat the last part.
  int64_t each = takesWhole ? std::min(turns, runs.count) : few;
  Value first = b.minimum(b.mul(tile, b.i64(each)), b.i64(runs.count - each), false);
  Value start = b.add(runs.start, b.mul(first, runs.distance));
  if (takesWhole)
    return Fetch{{start, runs.distance, 1, runs.bytes}, runs.distance};
  return Fetch{{start, runs.distance, few, piece}, b.i64(piece)};
}

} // namespace mlir::trv
