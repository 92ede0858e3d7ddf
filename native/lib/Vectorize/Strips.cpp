#include "Strips.h"
#include "Pointers.h"
#include "WidenBody.h"

namespace mlir::trv {
namespace {
using Predicate = arith::CmpIPredicate;
using Values = Builder::Values;

/// A loop of up to this many strips is written out, and one of more has full strips apart.
constexpr int64_t kFewStrips = 4;
constexpr int64_t kLongRow = 512;
/// The most vector values in a body that is written out, and in one that is copied once.
constexpr size_t kTinyBody = 8, kSmallBody = 48;

/// In every `Values` below, the reduction so far (if any) comes last.
class StripEmitter {
public:
  StripEmitter(LoopShape &shape, const Target &target, Width width)
      : loop(shape.loop), shape(shape), b(shape.loop), lanes(b, target, width),
        reduction(shape.reduction ? &*shape.reduction : nullptr), lower(loop.getLowerBound()),
        upper(loop.getUpperBound()) {
    lanes.seldom = loop->hasAttr(kColdAttr);
    // A reduction across the lanes costs little more than clearing an accumulator.
    reducesEachStrip = reduction && target.scalable &&
                       (reduction->search || reduction->element.getType().isInteger(1) ||
                        shape.usualLength() <= 2 * lanes.tunedCount());
  }

  void emitScalable(bool isMajor) {
    pointers.emplace(loop, shape.analysis);
    Value count = b.sub(upper, lower);
    int64_t strips = llvm::divideCeilSigned(shape.usualLength(), lanes.tunedCount());
    // What lies past a mask is seldom worth more code, nor is a short row of a larger nest.
    bool isShortRow = elementsOf(loop) > extentOf(loop) && shape.usualLength() < kLongRow;
    bool copyable = isMajor && !lanes.seldom && constantOf(lower) == 0 && !isShortRow &&
                    !(reduction && reduction->search);
    auto general = [&] {
      bool apart =
          copyable && strips >= kFewStrips && !reducesEachStrip && shape.isFlat(kSmallBody);
      return unlessEmpty([&] { return apart ? fullStripsApart(count) : stripLoop(count); });
    };
    Values results;
    if (copyable && strips > 1 && strips <= kFewStrips && shape.isFlat(kTinyBody)) {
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
    Value end = b.add(lower, b.bitAnd(count, b.i64(-lanes.tunedCount())));
    auto strip = [&](Value index, ValueRange sofar) {
      BodyWidener body(b, shape, lanes);
      body.seed(loop.getInductionVar(), index);
      body.run();
      return reduction ? Values{accumulate(body, sofar[0])} : Values();
    };
    Values totals = b.loop(lower, end, lanes.length(), startReduction(), strip,
                           b.getNamedAttr(kExtentAttr, loop->getAttr(kExtentAttr)));
    if (reduction)
      loop.getInitArgsMutable().assign(finishReduction(totals));
    loop.setLowerBound(end);
    if (isEqualConstantIntOrValue(end, upper)) {
      loop->replaceAllUsesWith(loop.getInitArgs());
      loop.erase();
    }
  }

private:
  Values startReduction() {
    if (!reduction)
      return {};
    if (reducesEachStrip)
      return {loop.getInitArgs()[0]};
    TypedAttr identity = *arith::getNeutralElement(reduction->update);
    // MLIR's is +0, which would lose the sign of a sum of negative zeros.
    if (isa<arith::AddFOp>(reduction->update))
      identity = b.getFloatAttr(identity.getType(), -0.0);
    return {lanes.splat(arith::ConstantOp::create(b, identity))};
  }

  Value accumulate(BodyWidener &body, Value sofar) {
    if (reducesEachStrip)
      return lanes.reduce(reduction->kind, body.vector(reduction->element), sofar, /*whole=*/false);
    if (arith::MulFOp product = reduction->product) {
      bool swap = !shape.analysis.varies(product.getRhs());
      Value rhs = body.vector(product.getOperand(!swap));
      return lanes.multiplyAdd(body.either(product.getOperand(swap)), rhs, sofar, /*keep=*/true);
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
    return {lanes.reduce(reduction->kind, state.back(), loop.getInitArgs()[0], /*whole=*/true)};
  }

  /// The counter of a search at an index of the loop.
  Value searched(Value index) {
    Value start = shape.analysis.start(reduction->search.getTrueValue());
    return b.add(start, b.resize(index, start.getType()));
  }

  Values unlessEmpty(function_ref<Values()> run) {
    Value runs = b.compare(Predicate::slt, lower, upper);
    Values initial = reduction ? Values{loop.getInitArgs()[0]} : Values();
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
    BodyWidener body(b, shape, lanes);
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

  /// Each strip asks for all that remains.
  Values stripLoop(Value count) {
    bool searches = reduction && reduction->search;
    Value zero = b.i64(0);
    // In front: what remains after the strip, and what remained before it.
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
      next.insert(next.begin(), {again, remaining, now[0]});
      return next;
    };
    if (extentOf(loop) <= lanes.leastCount())
      state = to_vector(llvm::drop_begin(step(state)));
    else
      state = b.doWhile(state, step);
    if (!searches)
      return finishReduction(state);
    Value initial = loop.getInitArgs()[0], lane = state.back();
    Value found = b.minimum(initial, searched(b.add(b.sub(upper, state[1]), lane)));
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

  scf::ForOp loop;
  LoopShape &shape;
  Builder b;
  Lanes lanes;
  Reduction *reduction;
  Value lower, upper;
  bool reducesEachStrip;
  std::optional<Pointers> pointers;
};

} // namespace

void emitStrips(LoopShape &shape, const Target &target, Width width, bool isMajor) {
  StripEmitter emitter(shape, target, width);
  target.scalable ? emitter.emitScalable(isMajor) : emitter.emitFixed();
}

} // namespace mlir::trv
