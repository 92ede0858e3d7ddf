// Replaces each loop that the schedule marked by a loop over strips of lanes.
//
// On RVV a strip is as long as `vsetvli` says, so the code suits any vector length and needs no
// remainder. Other CPUs run full strips of a fixed width, and the scalar loop takes what is left.
#include "WidenBody.h"

namespace mlir::trv {
#define GEN_PASS_DEF_VECTORIZE
#include "triton-riscv/Transforms/Passes.h.inc"

namespace {
using Predicate = arith::CmpIPredicate;
using Values = Builder::Values;

/// Past a mask the elements are often all the same, and their reduction needs no loop.
void foldUniformReduction(scf::ForOp loop) {
  Value carried = loop.getRegionIterArg(0), next = loop.getYieldedValues()[0];
  Value initial = loop.getInitArgs()[0], result = initial;
  Builder b(loop);
  Value runs = b.compare(Predicate::slt, loop.getLowerBound(), loop.getUpperBound());
  if (!isInside(next, loop)) {
    result = b.select(runs, next, initial);
  } else if (next != carried) {
    Operation *update = next.getDefiningOp();
    if (!update || update->getNumOperands() != 2 ||
        !llvm::is_contained(update->getOperands(), carried))
      return;
    Value element = update->getOperand(update->getOperand(0) == carried);
    if (isInside(element, loop) || isa<arith::MulIOp, arith::MulFOp, arith::XOrIOp>(update))
      return;
    Value count = b.sub(loop.getUpperBound(), loop.getLowerBound());
    if (isa<arith::AddIOp>(update))
      element = b.mul(element, b.resize(count, element.getType()));
    else if (isa<arith::AddFOp>(update) && !matchPattern(element, m_AnyZeroFloat()))
      element =
          arith::MulFOp::create(b, element, arith::SIToFPOp::create(b, element.getType(), count));
    Attribute constant;
    bool isNeutral = matchPattern(element, m_Constant(&constant)) &&
                     (constant == arith::getNeutralElement(update) ||
                      (isa<arith::AddFOp>(update) && matchPattern(element, m_PosZeroFloat())));
    if (!isNeutral)
      result = b.select(runs, b.repeat(update, {initial, element}), initial);
  }
  loop.getResult(0).replaceAllUsesWith(result);
  loop.getBody()->getTerminator()->setOperand(0, carried);
}

class StripEmitter {
public:
  StripEmitter(LoopShape &shape, const Target &target, Width width)
      : loop(shape.loop), shape(shape), b(shape.loop), lanes(b, target, width),
        reduction(shape.reduction ? &*shape.reduction : nullptr) {
    lanes.seldom = loop->hasAttr(kColdAttr);
    // One short reduction across the lanes costs less than clearing an accumulator first.
    reducesEachStrip = reduction && target.scalable &&
                       (reduction->search || reduction->element.getType().isInteger(1) ||
                        shape.usualLength() <= 2 * lanes.tunedCount());
  }

  void emitScalable() {
    findPointers();
    Value lower = loop.getLowerBound(), upper = loop.getUpperBound();
    Value runs = b.compare(Predicate::slt, lower, upper);
    Values initial = reduction ? Values{loop.getInitArgs()[0]} : Values();
    if (reduction && reduction->search && constantOf(lower) != 0)
      runs = b.bitAnd(runs, b.compare(Predicate::sgt, initial[0], searched(lower)));
    Values results =
        b.branch(runs, [&] { return emitStrips(lower, upper); }, [&] { return initial; });
    if (reduction)
      loop.getResult(0).replaceAllUsesWith(results[0]);
    loop.erase();
  }

  void emitFixed() {
    Value lower = loop.getLowerBound(), upper = loop.getUpperBound();
    Value count = b.sub(upper, lower);
    Value end = b.add(lower, b.bitAnd(count, b.i64(-lanes.tunedCount())));
    Values totals =
        b.loop(lower, end, lanes.length(), startReduction(), [&](Value index, ValueRange sofar) {
          BodyWidener body(b, shape, lanes);
          body.seed(loop.getInductionVar(), index);
          body.run();
          return reduction ? Values{accumulate(body, sofar[0])} : Values();
        });
    if (reduction)
      loop.getInitArgsMutable().assign(finishReduction(totals[0]));
    loop.setLowerBound(end);
    if (end == upper || (constantOf(end) && constantOf(end) == constantOf(upper))) {
      loop->replaceAllUsesWith(loop.getInitArgs());
      loop.erase();
    }
  }

private:
  /// A linear address, or part of one, that the strip loop carries and steps.
  struct Pointer {
    Value value, start, stride;
  };

  void findPointers() {
    for (Operation *op : to_vector(llvm::make_pointer_range(*loop.getBody()))) {
      auto sum = dyn_cast<arith::AddIOp>(op);
      auto isAddressing = [&](OpOperand &use) {
        Operation *user = use.getOwner();
        return addressOperand(user) == &use ||
               (isa<arith::AddIOp>(user) && user->getBlock() != loop.getBody());
      };
      if (!sum || !sum.getType().isInteger(64) || llvm::none_of(sum->getUses(), isAddressing) ||
          !shape.analysis.varies(sum))
        continue;
      Value stride = shape.analysis.stride(sum, LinearAnalysis::Exact);
      if (!stride || !hoistValue(stride, loop))
        continue;
      if (Value start = shape.analysis.start(sum); hoistValue(start, loop))
        pointers.push_back({sum, start, stride});
    }
  }

  Values startReduction() {
    if (!reduction)
      return {};
    if (reducesEachStrip)
      return {loop.getInitArgs()[0]};
    return {
        lanes.splat(arith::ConstantOp::create(b, *arith::getNeutralElement(reduction->update)))};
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

  Value finishReduction(Value total) {
    if (reducesEachStrip)
      return total;
    return lanes.reduce(reduction->kind, total, loop.getInitArgs()[0], /*whole=*/true);
  }

  /// The counter of a search at an index of the loop.
  Value searched(Value index) {
    Value start = shape.analysis.start(reduction->search.getTrueValue());
    return b.add(start, b.resize(index, start.getType()));
  }

  /// A strip's state. After these come the pointers, then the reduction or the lane that was found.
  enum { Remaining, Index, Length, FirstPointer };

  Values emitStrip(ValueRange now, Value length) {
    BodyWidener body(b, shape, lanes);
    body.seed(loop.getInductionVar(), now[Index]);
    for (auto [pointer, value] : llvm::zip(pointers, now.drop_front(FirstPointer)))
      body.seed(pointer.value, value);
    body.run();
    Value reduced;
    if (reduction)
      reduced = reduction->search ? lanes.first(body.vector(reduction->search.getCondition()))
                                  : accumulate(body, now.back());
    Values next{b.sub(now[Remaining], length), b.add(now[Index], length), length};
    for (auto [pointer, value] : llvm::zip(pointers, now.drop_front(FirstPointer)))
      next.push_back(b.add(value, b.mul(length, pointer.stride)));
    if (reduced)
      next.push_back(reduced);
    return next;
  }

  /// In a short body, setting the length and counting down are a good part of the work. So all
  /// strips but the last run at full length, and the loop ends when a pointer reaches its goal.
  Values emitFullStrips(Values state) {
    Value length = lanes.takeAll(), zero = b.i64(0);
    Value most = b.sub(state[Remaining], b.i64(1));
    Value covered = b.bitAnd(most, b.sub(zero, length));
    unsigned watched = Index;
    Value distance = covered;
    for (auto [position, pointer] : llvm::enumerate(pointers))
      if (watched == Index && constantOf(pointer.stride).value_or(0) != 0) {
        watched = FirstPointer + position;
        distance = b.mul(covered, pointer.stride);
      }
    Value rest = b.sub(state[Remaining], covered);
    auto run = [&] {
      Value goal = b.add(state[watched], distance);
      return b.doWhile(state, [&](ValueRange now) {
        Values next = emitStrip(now, length);
        next.insert(next.begin(), b.compare(Predicate::ne, next[watched], goal));
        return next;
      });
    };
    state = b.branch(b.compare(Predicate::ne, covered, zero), run, [&] { return state; });
    state[Remaining] = rest;
    return state;
  }

  Values emitStrips(Value lower, Value upper) {
    bool searches = reduction && reduction->search;
    Values state{b.sub(upper, lower), lower, b.i64(0)};
    for (const Pointer &pointer : pointers)
      state.push_back(b.add(pointer.start, b.mul(lower, pointer.stride)));
    state.append(searches ? Values{b.i64(0)} : startReduction());

    bool isShort = !lanes.seldom && !reducesEachStrip && constantOf(lower) == 0 &&
                   shape.isShortBody() && shape.usualLength() >= 4 * lanes.tunedCount();
    if (isShort)
      state = emitFullStrips(state);
    if (isShort || extentOf(loop) <= lanes.leastCount()) {
      state = emitStrip(state, lanes.take(state[Remaining]));
    } else {
      state = b.doWhile(state, [&](ValueRange now) {
        Values next = emitStrip(now, lanes.take(now[Remaining]));
        Value zero = b.i64(0), again = b.compare(Predicate::ne, next[Remaining], zero);
        if (searches)
          again = b.bitAnd(again, b.compare(Predicate::slt, next.back(), zero));
        next.insert(next.begin(), again);
        return next;
      });
    }

    if (!searches)
      return reduction ? Values{finishReduction(state.back())} : Values();
    Value initial = loop.getInitArgs()[0], lane = state.back();
    Value stripStart = b.sub(b.sub(upper, state[Remaining]), state[Length]);
    Value found = b.minimum(initial, searched(b.add(stripStart, lane)));
    return {b.select(b.compare(Predicate::slt, lane, b.i64(0)), initial, found)};
  }

  scf::ForOp loop;
  LoopShape &shape;
  Builder b;
  Lanes lanes;
  Reduction *reduction;
  bool reducesEachStrip;
  SmallVector<Pointer> pointers;
};

void reportSlowPaths(LoopShape &shape, Width width) {
  if (shape.loop->hasAttr(kColdAttr))
    return;
  shape.loop.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op->hasAttr(kRareAttr) || !shape.isVarying(op))
      return WalkResult::skip();
    bool loads = isa<LoadOp>(op);
    if (shape.goesLaneByLane(op)) {
      emitRemark(op->getLoc(), "scalar loop: ") << op->getName() << " has no vector form";
      return WalkResult::skip();
    }
    if (!addressOperand(op))
      return WalkResult::advance();
    if (Value stride = shape.strides.lookup(op); !stride)
      emitRemark(op->getLoc(), loads ? "gather" : "scatter")
          << ": the addresses are not evenly spaced along the vector dimension";
    else if (constantOf(stride) != accessBytes(op))
      emitRemark(op->getLoc(), loads ? "strided load" : "strided store")
          << (constantOf(stride) || op->hasAttr(kAcrossAttr)
                  ? ": the elements are not adjacent along the vector dimension"
                  : ": the stride is known only at run time, and is tested there");
    return WalkResult::advance();
  });
  if (shape.loop->getAttrOfType<IntegerAttr>(kVectorAttr).getInt() == 0 && shape.spills(width))
    emitRemark(shape.loop.getLoc(),
               "spilled registers: more values are live than there are registers");
}

struct Vectorize : impl::VectorizeBase<Vectorize> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    auto forEachVectorLoop = [&](function_ref<void(scf::ForOp)> action) {
      kernel.walk([&](scf::ForOp loop) {
        if (loop->hasAttr(kVectorAttr))
          action(loop);
      });
    };
    forEachVectorLoop([](scf::ForOp loop) {
      if (loop.getNumResults())
        foldUniformReduction(loop);
    });
    simplify(kernel);
    forEachVectorLoop([&](scf::ForOp loop) { vectorize(loop); });

    kernel.walk([](Operation *op) {
      for (StringRef mark : {kExtentAttr, kParallelAttr, kVectorAttr, kUsualLengthAttr, kColdAttr,
                             kAcrossAttr, kPlainSumAttr})
        op->removeDiscardableAttr(mark);
      if (auto step = dyn_cast<MultiplyAddOp>(op)) {
        Builder b(op);
        step.replaceAllUsesWith(
            plainMultiplyAdd(b, step.getLhs(), step.getRhs(), step.getAddend()));
        step.erase();
      }
    });
    simplify(kernel);
  }

  void vectorize(scf::ForOp loop) {
    Target target{scalable, vectorBits, vectorRegisters, half};
    LoopShape shape(loop, target);
    if (!shape.isValid())
      return;
    Width width = shape.chooseWidth();
    if (remarks)
      reportSlowPaths(shape, width);
    StripEmitter emitter(shape, target, width);
    target.scalable ? emitter.emitScalable() : emitter.emitFixed();
  }
};

} // namespace
} // namespace mlir::trv
