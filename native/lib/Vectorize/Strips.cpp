#include "Vectorize/Strips.h"

#include "Rewriting/Simplify.h"
#include "Vectorize/Pointers.h"
#include "Vectorize/WidenBody.h"

namespace mlir::trv {
namespace {
using Predicate = arith::CmpIPredicate;

/// In every `Values` below, the reduction so far (if any) comes last.
class StripEmitter {
public:
  StripEmitter(LoopShape &shape, const CostModel &cpu, Width width)
      : loop(shape.loop), shape(shape), cpu(cpu), width(width), terms(shape.loop), b(shape.loop),
        lanes(b, cpu, width), reduction(shape.reduction ? &*shape.reduction : nullptr),
        lower(loop.getLower()), upper(loop.getUpper()) {
    lanes.seldom = loop.getCold();
    strides = buildStrides(shape, terms);
    if (reduction && reduction->search) {
      searchStart = terms.start(reduction->search.getTrueValue());
      hoistValue(searchStart, loop);
    }
    reducesEachStrip = reduction && cpu.scalable &&
                       (reduction->search || reduction->element.getType().isInteger(1) ||
                        cpu.reducesEachStrip(shape.usualLength(), width));
  }

  void emitScalable(bool isMajor) {
    pointers.emplace(terms);
    Value count = b.sub(upper, lower);
    int64_t strips = llvm::divideCeilSigned(shape.usualLength(), cpu.tunedLanes(width));
    // What lies past a mask is seldom worth more code, nor is a short row of a larger nest.
    bool isShortRow =
        elementsOf(loop) > loop.getLength() && shape.usualLength() < CostModel::kLongRow;
    bool copyable = isMajor && !lanes.seldom && constantOf(lower) == 0 && !isShortRow &&
                    !(reduction && reduction->search);
    auto general = [&] {
      bool apart = copyable && strips >= CostModel::kFewStrips && !reducesEachStrip &&
                   shape.isFlat(CostModel::kSmallBody);
      return unlessEmpty([&] { return apart ? fullStripsApart(count) : stripLoop(count); });
    };
    Values results;
    if (copyable && strips > 1 && strips <= CostModel::kFewStrips &&
        shape.isFlat(CostModel::kTinyBody)) {
      Value length = lanes.takeAll(), covered = b.mul(length, b.i64(strips - 1));
      Value differs = b.compare(Predicate::ne, wholeStrips(count, length), covered);
      auto looped = [&] { return unlessEmpty([&] { return stripLoop(count); }); };
      results = b.branch(b.unlikely(differs), looped,
                         [&] { return writtenOut(strips, b.sub(count, covered)); });
    } else {
      results = general();
    }
    if (reduction)
      loop.getResult(0).replaceAllUsesWith(results[0]);
    loop.erase();
  }

  void emitFixed() {
    Value count = b.sub(upper, lower);
    Value end = b.add(lower, b.bitAnd(count, b.i64(-cpu.tunedLanes(width))));
    auto strip = [&](Value index, ValueRange sofar) {
      BodyWidener body(b, shape, strides, lanes);
      body.seed(loop.getIndex(), index);
      body.run();
      return reduction ? Values{accumulate(body, sofar[0])} : Values();
    };
    LoopOp strips = b.loop(lower, end, loop.getLength(), startReduction(), strip, {});
    strips.setStep(cpu.tunedLanes(width));
    if (reduction)
      loop.getInitialMutable().assign(finishReduction(strips.getResults()));
    loop.getLowerMutable().assign(end);
    if (isEqualConstantIntOrValue(end, upper)) {
      loop->replaceAllUsesWith(loop.getInitial());
      loop.erase();
    }
  }

private:
  Values startReduction() {
    if (!reduction)
      return {};
    if (reducesEachStrip)
      return {loop.getInitial()[0]};
    TypedAttr identity = *arith::getNeutralElement(reduction->update);
    // MLIR's is +0, which would lose the sign of a sum of negative zeros.
    if (isa<arith::AddFOp>(reduction->update))
      identity = b.getFloatAttr(identity.getType(), -0.0);
    return {lanes.splat(arith::ConstantOp::create(b, identity))};
  }

  Value accumulate(BodyWidener &body, Value sofar) {
    if (reducesEachStrip)
      return lanes.reduce(reduction->kind, body.vector(reduction->element), sofar, /*whole=*/false);
    if (Operation *product = reduction->product) {
      bool swap = !shape.analysis.varies(product->getOperand(1));
      Value rhs = body.vector(product->getOperand(!swap));
      return lanes.multiplyAdd(body.either(product->getOperand(swap)), rhs, sofar, /*keep=*/true);
    }
    Value elements = body.vector(reduction->element);
    Operation *next = b.clone(*reduction->update);
    next->setOperands({sofar, elements});
    next->getResult(0).setType(sofar.getType());
    return lanes.update(next->getResult(0), sofar);
  }

  Values finishReduction(ValueRange state) {
    if (!reduction)
      return {};
    if (reducesEachStrip)
      return {state.back()};
    return {lanes.reduce(reduction->kind, state.back(), loop.getInitial()[0], /*whole=*/true)};
  }

  /// The counter of a search at an index of the loop.
  Value searched(Value index) {
    return b.add(searchStart, b.convert(index, searchStart.getType()));
  }

  Values unlessEmpty(function_ref<Values()> run) {
    Value runs = b.compare(Predicate::slt, lower, upper);
    Values initial = reduction ? Values{loop.getInitial()[0]} : Values();
    if (reduction && reduction->search && constantOf(lower) != 0)
      runs = b.bitAnd(runs, b.compare(Predicate::sgt, initial[0], searched(lower)));
    return b.branch(runs, run, [&] { return initial; });
  }

  Values firstState() {
    Values state = pointers->at(b, lower);
    state.append(startReduction());
    return state;
  }

  /// One strip of the lanes last taken. A search leaves the lane that it found, or -1.
  Values strip(ValueRange state) {
    BodyWidener body(b, shape, strides, lanes);
    pointers->bind(b, state, [&](Value value, Value firstLane) { body.seed(value, firstLane); });
    body.run();
    Value reduced;
    if (reduction)
      reduced = reduction->search ? lanes.first(body.vector(reduction->search.getCondition()))
                                  : accumulate(body, state.back());
    Values next = pointers->advance(b, state, lanes.length());
    if (reduced)
      next.push_back(reduced);
    return next;
  }

  /// The elements in all strips but the last, which is never empty.
  Value wholeStrips(Value count, Value length) {
    Value most = b.sub(count, b.i64(1));
    return b.bitAnd(most, b.sub(b.i64(0), length));
  }

  /// One strip covers the loop at the tuned length. The pointers move only if another follows.
  Values usuallyOneStrip(Value count) {
    Values state{count, count};
    state.append(firstState());
    size_t pointersEnd = state.size() - (reduction ? 1 : 0);
    auto step = [&](ValueRange now) {
      Value length = lanes.take(now[0]);
      Values next(now);
      next[1] = length;
      Values after = strip(now.drop_front(2));
      if (reduction)
        next.back() = after.back();
      next.insert(next.begin(), b.unlikely(b.compare(Predicate::ne, length, now[0])));
      return next;
    };
    auto advance = [&](ValueRange now) {
      Values next{b.sub(now[0], now[1]), now[1]};
      next.append(pointers->advance(b, now.drop_front(2), now[1]));
      llvm::append_range(next, now.drop_front(pointersEnd));
      return next;
    };
    return finishReduction(b.doWhile(state, step, advance));
  }

  /// Each strip asks for all that remains.
  Values stripLoop(Value count) {
    bool searches = reduction && reduction->search;
    if (!searches && loop.getLength() > CostModel::leastLanes(width) &&
        shape.usualLength() <= cpu.tunedLanes(width))
      return usuallyOneStrip(count);
    Value zero = b.i64(0);
    // In front: what remains after the strip, and its length.
    Values state{count, count};
    state.append(firstState());
    if (searches)
      state.back() = zero;
    auto step = [&](ValueRange now) {
      Value length = lanes.take(now[0]);
      Values next = strip(now.drop_front(2));
      Value remaining = b.sub(now[0], length), again = b.compare(Predicate::ne, remaining, zero);
      if (searches)
        again = b.bitAnd(again, b.compare(Predicate::slt, next.back(), zero));
      next.insert(next.begin(), {again, remaining, length});
      return next;
    };
    if (loop.getLength() <= CostModel::leastLanes(width))
      state = to_vector(llvm::drop_begin(step(state)));
    else
      state = b.doWhile(state, step);
    if (!searches)
      return finishReduction(state);
    Value initial = loop.getInitial()[0], lane = state.back();
    Value found =
        b.minimum(initial, searched(b.add(b.sub(upper, b.add(state[0], state[1])), lane)));
    return {b.select(b.compare(Predicate::slt, lane, zero), initial, found)};
  }

  /// Setting the length and counting down are a good part of a small body's work. So all strips
  /// but the last run at full length, until a pointer reaches its goal.
  Values fullStripsApart(Value count) {
    Value covered = wholeStrips(count, lanes.takeAll()), rest = b.sub(count, covered);
    Values state = firstState(), goals = pointers->advance(b, state, covered);
    auto step = [&](ValueRange now) {
      Values next = strip(now);
      unsigned watched = pointers->watched();
      next.insert(next.begin(), b.compare(Predicate::ne, next[watched], goals[watched]));
      return next;
    };
    state = b.branch(
        b.compare(Predicate::ne, covered, b.i64(0)), [&] { return b.doWhile(state, step); },
        [&] { return state; });
    lanes.take(rest);
    return finishReduction(strip(state));
  }

  Values writtenOut(int64_t strips, Value rest) {
    Values state = firstState();
    lanes.takeAll();
    while (--strips)
      state = strip(state);
    lanes.take(rest);
    return finishReduction(strip(state));
  }

  LoopOp loop;
  LoopShape &shape;
  const CostModel &cpu;
  Width width;
  LinearTerms terms;
  DenseMap<Value, Value> strides;
  Builder b;
  Lanes lanes;
  Reduction *reduction;
  Value lower, upper, searchStart;
  bool reducesEachStrip;
  std::optional<Pointers> pointers;
};

} // namespace

void emitStrips(LoopShape &shape, const CostModel &cpu, Width width, bool isMajor) {
  StripEmitter emitter(shape, cpu, width);
  cpu.scalable ? emitter.emitScalable(isMajor) : emitter.emitFixed();
}

} // namespace mlir::trv
