#include "Loops/Splitting.h"

namespace mlir::trv {
namespace {
using Predicate = arith::CmpIPredicate;

/// Makes `loop` go over its range in runs. `measure` gets the index at which a run begins and the
/// most iterations that can follow it, and says how many do.
void runInPieces(LoopOp loop, function_ref<Value(Builder &, Value begin, Value most)> measure) {
  Builder b(loop);
  Value upper = loop.getUpper(), one = b.i64(1);
  Values initial = loop.getInitial();
  initial.push_back(loop.getLower());
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(loop->getUses()));
  // Not in front of the loop, which is about to move.
  b.setInsertionPointAfter(loop);
  Values results = b.doWhile(initial, [&](ValueRange state) {
    Value begin = state.back(), most = b.sub(b.sub(upper, begin), one);
    Value further = measure(b, begin, most);
    Value end = b.add(b.add(begin, one), further);
    loop->moveBefore(b.getInsertionBlock(), b.getInsertionPoint());
    loop.getLowerMutable().assign(begin);
    loop.getUpperMutable().assign(end);
    loop.getInitialMutable().assign(state.drop_back());
    Values next{b.compare(Predicate::slt, end, upper)};
    llvm::append_range(next, loop.getResults());
    next.push_back(end);
    return next;
  });
  for (OpOperand *use : uses)
    use->set(results[cast<OpResult>(use->get()).getResultNumber()]);
}

/// How many steps of one a dividend can take before its quotient changes.
Value stepsToWrap(Builder &b, Value dividend, Value divisor) {
  Type type = dividend.getType();
  Value zero = b.zero(type), positive = b.compare(Predicate::sge, dividend, zero);
  positive = b.bitAnd(positive, b.compare(Predicate::sgt, divisor, zero));
  Value room = b.sub(divisor, b.createOrFold<arith::RemSIOp>(dividend, divisor));
  room = b.sub(room, b.integer(type, 1));
  Value largest = b.integer(type, llvm::maxIntN(type.getIntOrFloatBitWidth()));
  // Outside the positive range a run has one element, for which any formula is exact.
  room = b.select(positive, b.minimum(room, b.sub(largest, dividend)), zero);
  return b.convert(room, b.getI64Type());
}

/// A 32-bit offset that a vector loop extends.
struct Offset {
  Operation *extension;
  /// The vector loop, then those between it and the extension.
  SmallVector<LoopOp> nest;
  LinearForm form;
};

SmallVector<Offset> findDoubtfulOffsets(LoopOp loop) {
  StrideAnalysis analysis(loop);
  SetVector<Operation *> extensions;
  loop.getBody()->walk([&](Operation *access) {
    OpOperand *address = addressOperand(access);
    if (address && analysis.isLinear(address->get(), StrideAnalysis::Assumed) &&
        !hasEvenAddresses(access, analysis))
      analysis.findAssumed(address->get(), extensions);
  });
  SmallVector<Offset> offsets;
  for (Operation *extension : extensions) {
    SmallVector<LoopOp> nest{extension->getParentOfType<LoopOp>()};
    while (nest.front() != loop)
      nest.insert(nest.begin(), nest.front()->getParentOfType<LoopOp>());
    // Any other offset is computed for each lane, as it is written.
    if (auto form = linearForm(extension->getOperand(0), nest, StrideAnalysis::Exact))
      offsets.push_back({extension, nest, *form});
  }
  return offsets;
}

Value overflowsAhead(Builder &b, const Offset &offset, Value begin, Value most) {
  LinearForm ahead = offset.form;
  ahead.base = b.add(ahead.base, b.mul(b.convert(begin, b.getI32Type()), ahead.strides.front()));
  Values lasts{most};
  for (LoopOp inner : llvm::drop_begin(offset.nest))
    lasts.push_back(b.i64(inner.getLength() - 1));
  return overflows(b, ahead, lasts);
}

} // namespace

void splitAtWraps(LoopOp loop) {
  LinearTerms terms(loop);
  SmallVector<std::pair<Operation *, Value>> wraps;
  int64_t usual = loop.getLength();
  for (Operation *op : to_vector(llvm::make_pointer_range(*loop.getBody()))) {
    if (!terms.isWrappingIndex(op) || !terms.hasInvariantTerms(op->getOperand(0)))
      continue;
    wraps.emplace_back(op, terms.start(op->getOperand(0)));
    hoistValue(wraps.back().second, loop);
    usual = std::min(usual, constantOf(op->getOperand(1)).value_or(usual));
  }
  if (wraps.empty())
    return;

  loop.setUsually(usual);
  runInPieces(loop, [&](Builder &b, Value begin, Value further) {
    for (auto [op, first] : wraps) {
      Type type = first.getType();
      Value divisor = op->getOperand(1), from = b.convert(begin, type);
      Value dividend = b.add(first, from), inRun = b.repeat(op, {dividend, divisor});
      further = b.minimum(further, stepsToWrap(b, dividend, divisor));
      if (isa<arith::RemSIOp, arith::RemUIOp>(op)) {
        Value atZero = b.sub(inRun, from);
        Builder inside(op);
        inRun = inside.add(atZero, inside.convert(loop.getIndex(), type));
      }
      op->getResult(0).replaceAllUsesWith(inRun);
    }
    return further;
  });
}

void splitAtOverflows(LoopOp loop) {
  SmallVector<Offset> offsets = findDoubtfulOffsets(loop);
  if (offsets.empty())
    return;
  runInPieces(loop, [&](Builder &b, Value begin, Value most) {
    Value any = b.boolean(false);
    for (const Offset &offset : offsets)
      any = b.bitOr(any, overflowsAhead(b, offset, begin, most));
    return b.select(any, b.minimum(most, b.i64(0)), most);
  });

  LinearTerms terms(loop);
  for (const Offset &offset : offsets) {
    Value extended = offset.extension->getResult(0), first = terms.first(extended);
    Builder b(offset.extension);
    Value stride = b.convert(offset.form.strides.front(), extended.getType());
    Value steps = b.convert(b.sub(loop.getIndex(), loop.getLower()), extended.getType());
    extended.replaceAllUsesWith(b.add(first, b.mul(steps, stride)));
  }
}

} // namespace mlir::trv
