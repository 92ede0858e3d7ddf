#include "Builder/Builder.h"
#include "Target/TargetPass.h"
#include "Vectorize/LoopShape.h"
#include "triton-riscv/Vectorize/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_INTERLEAVEROWS
#include "triton-riscv/Vectorize/Passes.h.inc"

namespace {

/// Whether `rows` has a short, straight body, whose iterations may overlap as lanes do.
bool canInterleave(LoopOp rows) {
  StrideAnalysis down(rows);
  auto isStraight = [&](Operation &op) {
    if (auto sum = dyn_cast<AccumulateOp>(op))
      return !rows.getNumResults() && sum.getAddresses().size() == 1 &&
             down.constantStride(sum.getAddresses()[0], StrideAnalysis::Exact).value_or(0) != 0;
    return !op.getNumRegions() || isa<RepairOp>(op);
  };
  return rows.isIndependent() && !rows.getCold() && constantOf(rows.getLower()) == 0 &&
         rows.getBody()->getOperations().size() <= CostModel::kLongestCopiedBody &&
         llvm::all_of(*rows.getBody(), isStraight);
}

/// One iteration's place in the body.
struct Cursor {
  IRMapping mapping;
  Block::iterator next;
};

AccumulateOp join(AccumulateOp earlier, AccumulateOp later) {
  Values operands;
  for (ValueRange part :
       {earlier.getValues(), later.getValues(), earlier.getAddresses(), later.getAddresses()})
    llvm::append_range(operands, part);
  later->setOperands(operands);
  earlier.erase();
  return later;
}

/// Takes one operation of each iteration in turn. One that needs what an earlier iteration carries
/// waits for that.
Values emitInTurn(Builder &b, LoopOp rows, ValueRange indices, ValueRange carried) {
  Block *body = rows.getBody();
  SmallVector<Cursor> cursors(indices.size(), {{}, body->begin()});
  for (auto [cursor, index] : llvm::zip_equal(cursors, indices))
    cursor.mapping.map(rows.getIndex(), index);
  cursors.front().mapping.map(rows.getCarried(), carried);
  auto isKnown = [&](const Cursor &cursor, Value value) {
    return value.getParentBlock() != body || cursor.mapping.contains(value);
  };

  do {
    AccumulateOp together;
    for (size_t place : llvm::seq(cursors.size())) {
      Cursor &cursor = cursors[place];
      for (auto [argument, yielded] : llvm::zip_equal(rows.getCarried(), rows.getYielded()))
        if (place && isKnown(cursors[place - 1], yielded))
          cursor.mapping.map(argument, cursors[place - 1].mapping.lookupOrDefault(yielded));
      Operation &op = *cursor.next;
      bool mayLead = !place || op.isBeforeInBlock(&*cursors[place - 1].next);
      if (isa<YieldOp>(op) || !mayLead ||
          !llvm::all_of(inputsOf(&op), [&](Value input) { return isKnown(cursor, input); }))
        continue;
      ++cursor.next;
      // A loop that accumulates carries nothing, so all its iterations are at the same operation.
      if (auto sum = dyn_cast<AccumulateOp>(b.clone(op, cursor.mapping)))
        together = together ? join(together, sum) : sum;
    }
  } while (!isa<YieldOp>(*cursors.back().next));
  return llvm::map_to_vector(rows.getYielded(), [&](Value yielded) {
    return cursors.back().mapping.lookupOrDefault(yielded);
  });
}

/// Leaves `rows` with those that do not fill a group.
void interleave(LoopOp rows, int64_t ways) {
  Builder b(rows);
  Value groups = b.quotient(b.maximum(rows.getUpper(), b.i64(0)), b.i64(ways));
  auto group = [&](Value index, ValueRange carried) {
    Value first = b.mul(index, b.i64(ways));
    Values indices =
        llvm::map_to_vector(llvm::seq(ways), [&](int64_t way) { return b.add(first, b.i64(way)); });
    return emitInTurn(b, rows, indices, carried);
  };
  LoopOp loop = b.loop(b.i64(0), groups, rows.getLength() / ways, rows.getInitial(), group,
                       LoopFacts().independently());
  Value covered = b.mul(groups, b.i64(ways));
  rows.getInitialMutable().assign(loop.getResults());
  rows.getLowerMutable().assign(covered);
  if (isEqualConstantIntOrValue(covered, rows.getUpper())) {
    rows->replaceAllUsesWith(loop);
    rows.erase();
  }
}

/// Tries it on a copy, since the vectors must not become shorter for want of registers.
void interleaveRows(LoopOp vector, const CostModel &cpu) {
  auto rowsIn = [](LoopOp loop) {
    return llvm::filter_to_vector(loop.getOps<LoopOp>(), canInterleave);
  };
  if (rowsIn(vector).empty())
    return;
  LoopShape shape(vector, cpu);
  if (!shape.isValid() || shape.scan)
    return;
  Width width = shape.chooseWidth();
  bool carries = llvm::any_of(rowsIn(vector), [](LoopOp rows) { return rows.getNumResults(); });
  for (int64_t ways = cpu.interleavedRows(width, carries); ways > 1; ways /= 2) {
    auto copy = cast<LoopOp>(Builder(vector).clone(*vector));
    for (LoopOp rows : rowsIn(copy))
      if (rows.getLength() >= ways)
        interleave(rows, ways);
    if (LoopShape(copy, cpu).chooseWidth().registers == width.registers) {
      vector->replaceAllUsesWith(copy);
      return vector.erase();
    }
    copy.erase();
  }
}

struct InterleaveRows : TargetPass<impl::InterleaveRowsBase<InterleaveRows>> {
  using TargetPass::TargetPass;

  void runOnOperation() override {
    CostModel cpu = costModel();
    getOperation().walk([&](LoopOp loop) {
      if (scalable && loop.getVector() && !loop.getCold() && !loop.getWidth())
        interleaveRows(loop, cpu);
    });
  }
};

} // namespace
} // namespace mlir::trv
