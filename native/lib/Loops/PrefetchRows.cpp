#include "Rewriting/Guesses.h"
#include "Rewriting/LinearTerms.h"
#include "Rewriting/Simplify.h"
#include "Target/TargetPass.h"
#include "triton-riscv/Loops/Passes.h"

#include <map>

namespace mlir::trv {
#define GEN_PASS_DEF_PREFETCHROWS
#include "triton-riscv/Loops/Passes.h.inc"

namespace {

/// What one load reads in a turn of the loop over rows.
struct Row {
  /// The prefetch of a later row goes in front of this.
  Operation *place;
  Value address, distance;
  int64_t bytes, lines;
  /// Whether the next row begins where this one ends.
  bool isGapless = false;
};

int64_t usualLength(LoopOp loop) { return loop.getUsually().value_or(loop.getExtent()); }

/// The loop over the rows is inside the vector loop, or directly around it.
std::optional<std::pair<LoopOp, Row>> findRow(LoadOp load, LoopOp vector, const CostModel &cpu) {
  LinearTerms lanes(vector);
  std::optional<int64_t> step = lanes.constantStride(load.getAddress(), StrideAnalysis::Exact);
  if (step != accessBytes(load) && !cpu.takesPairs(step, accessBytes(load)))
    return std::nullopt;
  int64_t bytes = usualLength(vector) * step.value_or(0);
  auto rows = dyn_cast<LoopOp>(load->getParentOp());
  bool isAround = rows == vector;
  if (isAround)
    rows = dyn_cast<LoopOp>(vector->getParentOp());
  if (!rows || rows.getCold() || usualLength(rows) < CostModel::kFewStrips ||
      (isAround && bytes >= cpu.shortestStream()))
    return std::nullopt;

  Row row{load, load.getAddress(), nullptr, bytes, 0};
  if (isAround) {
    row.place = vector;
    row.address = lanes.first(row.address);
    if (!hoistValue(row.address, vector))
      return std::nullopt;
  }
  LinearTerms terms(rows);
  if (!terms.isLinear(row.address, StrideAnalysis::Assumed))
    return std::nullopt;
  row.distance = terms.stride(row.address);
  if (!hoistValue(row.distance, rows))
    return std::nullopt;
  int64_t stripBytes = cpu.tunedLanes({cpu.mostRegisters(), 8});
  row.lines =
      llvm::divideCeilSigned(isAround ? bytes : std::min(bytes, stripBytes), CostModel::kLineBytes);
  return std::pair(rows, row);
}

void prefetch(Builder &b, const Row &row, Value address, Value rowsAhead) {
  address = b.add(address, b.mul(rowsAhead, row.distance));
  b.prefetch(address, row.lines * CostModel::kLineBytes);
  if (row.isGapless)
    return;
  // A row that does not start at a line's edge reaches into one more.
  int64_t bytes = std::min(row.bytes, row.lines * CostModel::kLineBytes);
  PrefetchOp::create(b, b.add(address, b.i64(bytes - 1)));
}

/// A kernel's loop may step along all rows of a block, which the next program's follows. The core
/// streams that one if it is asked for in the order of its addresses, a piece for each row and
/// step.
void streamNextBlock(LoopOp rows, const Row &row, Value first) {
  auto steps = rows->getParentOfType<scf::ForOp>();
  Operation *outermost = steps ? steps.getBody()->findAncestorOpInBlock(*rows) : nullptr;
  if (!steps || !constantOf(steps.getLowerBound()) || !isa<func::FuncOp>(steps->getParentOp()) ||
      !hoistValue(row.distance, steps))
    return;
  // At the first lane, if the vector loop is around the rows.
  Builder b(rows);
  IRMapping known;
  if (outermost != rows) {
    auto vector = dyn_cast<LoopOp>(rows->getParentOp());
    if (vector != outermost || !vector.getVector())
      return;
    known.map(vector.getIndex(), b.i64(0));
  }
  Value now = guessWith(b, first, known);
  known = IRMapping();
  known.map(steps.getInductionVar(), steps.getLowerBound());
  known.map(steps.getRegionIterArgs(), steps.getInitArgs());
  Value start = guessWith(b, now, known), next = inNextProgram(b, start);
  if (start == now || next == start)
    return;
  Value length = b.i64(rows.getLength());
  Value follows =
      b.compare(arith::CmpIPredicate::eq, b.sub(next, start), b.mul(row.distance, length));
  // Otherwise it asks for this row again.
  Value base = b.select(follows, b.add(next, b.mul(b.sub(now, start), length)), now);
  Value apart = b.select(follows, b.i64(row.bytes), row.distance);
  Builder at(row.place);
  at.prefetch(at.add(base, at.mul(rows.getIndex(), apart)), row.bytes);
}

void prefetchRows(LoopOp loop, SmallVector<Row> rows, const CostModel &cpu) {
  // Rows that leave no gap are one stream, also if several loads share them. The core follows that
  // by itself, unless a turn takes more than it fetches ahead, and has no prefetch yet.
  std::map<int64_t, int64_t> covered;
  for (const Row &row : rows)
    covered[constantOf(row.distance).value_or(-1)] += row.bytes;
  int64_t lead = loop.getOps<PrefetchOp>().empty() ? cpu.streamLead() : INT64_MAX;
  for (Row &row : rows) {
    int64_t distance = constantOf(row.distance).value_or(-1);
    row.isGapless = distance >= 0 && distance <= covered[distance];
  }
  llvm::erase_if(rows,
                 [&](const Row &row) { return row.isGapless && constantOf(row.distance) <= lead; });
  int64_t lines = 0;
  for (const Row &row : rows)
    lines += row.lines;
  if (!lines || lines > 2 * cpu.outstandingMisses())
    return;
  int64_t ahead = llvm::divideCeilSigned(cpu.outstandingMisses(), lines);
  LinearTerms terms(loop);
  SmallVector<std::pair<const Row *, Value>> firsts;
  for (const Row &row : rows) {
    if (Value first = terms.first(row.address); hoistValue(first, loop))
      firsts.emplace_back(&row, first);
    Builder b(row.place);
    prefetch(b, row, row.address, b.i64(ahead));
  }
  for (auto [row, first] : firsts)
    if (row->bytes <= row->lines * CostModel::kLineBytes)
      streamNextBlock(loop, *row, first);
  Builder b(loop);
  Value count = b.minimum(b.sub(loop.getUpper(), loop.getLower()), b.i64(ahead));
  auto prefetchFirst = [&](Value index, ValueRange) {
    for (auto [row, first] : firsts)
      prefetch(b, *row, first, index);
    return Values();
  };
  b.loop(b.i64(0), b.maximum(count, b.i64(0)), ahead, {}, prefetchFirst, {});
}

struct PrefetchRows : TargetPass<impl::PrefetchRowsBase<PrefetchRows>> {
  using TargetPass::TargetPass;

  void runOnOperation() override {
    CostModel cpu = costModel();
    if (!cpu.prefetches())
      return;
    SmallVector<std::pair<LoadOp, LoopOp>> loads;
    getOperation().walk([&](LoopOp loop) {
      if (loop.getVector() && !loop.getCold())
        loop.walk([&](LoadOp load) {
          if (!load.getScratch() && !load.getIsVolatile())
            loads.emplace_back(load, loop);
        });
    });
    llvm::MapVector<Operation *, SmallVector<Row>> found;
    for (auto [load, vector] : loads)
      if (auto row = findRow(load, vector, cpu))
        found[row->first].push_back(row->second);
    for (auto &[loop, rows] : found) {
      prefetchRows(cast<LoopOp>(loop), rows, cpu);
      hoistInvariants(cast<LoopOp>(loop), /*loads=*/false);
    }
  }
};

} // namespace
} // namespace mlir::trv
