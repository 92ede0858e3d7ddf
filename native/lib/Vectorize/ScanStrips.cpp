#include "Vectorize/Strips.h"

#include "Vectorize/Pointers.h"
#include "Vectorize/WidenBody.h"

namespace mlir::trv {

void emitScanStrips(LoopShape &shape, const CostModel &cpu, Width width) {
  LoopOp loop = shape.loop;
  LinearTerms terms(loop);
  DenseMap<Value, Value> strides = buildStrides(shape, terms);
  Builder b(loop);
  Lanes lanes(b, cpu, width);
  Value lower = loop.getLower(), upper = loop.getUpper();
  TypedAttr identity = identityOf(shape.scan);
  if (identity) {
    Value begins = b.compare(arith::CmpIPredicate::eq, lower, b.i64(0));
    loop.getInitialMutable().assign(b.select(begins, b.constant(identity), loop.getInitial()[0]));
  }
  auto scan = [&](BodyWidener &body, ValueRange running) {
    for (auto [carried, value] : llvm::zip_equal(loop.getCarried(), running))
      body.seed(carried, value);
    body.run();
    return llvm::map_to_vector(loop.getYielded(),
                               [&](Value value) { return lanes.last(body.vector(value)); });
  };

  if (!cpu.scalable) {
    Value end = b.add(lower, b.bitAnd(b.sub(upper, lower), b.i64(-lanes.most())));
    auto strip = [&](Value index, ValueRange running) -> Values {
      BodyWidener body(b, shape, strides, lanes);
      body.seed(loop.getIndex(), index);
      return scan(body, running);
    };
    LoopOp strips = b.loop(lower, end, loop.getLength(), loop.getInitial(), strip, {});
    strips.setStep(lanes.most());
    loop.getInitialMutable().assign(strips.getResults());
    loop.getLowerMutable().assign(end);
    return;
  }

  Pointers pointers(terms);
  size_t count = loop.getNumResults();
  size_t steps = identity && !identity.getType().isInteger(1) ? llvm::Log2_64(lanes.most()) : 0;
  auto strip = [&](ValueRange state) {
    ValueRange places = state.drop_front(count).drop_back(steps);
    // The steps of a strip's scan are written out, for no more than the tuned lanes.
    Value length = lanes.take(b.minimum(b.sub(upper, places[0]), b.i64(lanes.most()), false));
    BodyWidener body(b, shape, strides, lanes);
    pointers.bind(b, places, [&](Value value, Value firstLane) { body.seed(value, firstLane); });
    body.paddings = state.take_back(steps);
    Values next = scan(body, state.take_front(count));
    next.append(pointers.advance(b, places, length));
    next.append(body.paddings);
    next.insert(next.begin(), b.compare(arith::CmpIPredicate::ne, next[count], upper));
    return next;
  };
  auto run = [&] {
    Values state = loop.getInitial();
    state.append(pointers.at(b, lower));
    if (steps)
      state.append(steps, lanes.splat(b.constant(identity)));
    state = b.doWhile(state, strip);
    state.truncate(count);
    return state;
  };
  Value runs = b.compare(arith::CmpIPredicate::slt, lower, upper);
  loop->replaceAllUsesWith(b.branch(runs, run, [&] { return Values(loop.getInitial()); }));
  loop.erase();
}

} // namespace mlir::trv
