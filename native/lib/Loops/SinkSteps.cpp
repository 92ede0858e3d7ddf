#include "Loops/Accumulation.h"

#include "Rewriting/Prefixes.h"
#include "Rewriting/Simplify.h"
#include "Target/TargetPass.h"
#include "triton-riscv/Loops/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_SINKSTEPS
#include "triton-riscv/Loops/Passes.h.inc"

namespace {
using Predicate = arith::CmpIPredicate;

/// The most steps that are taken out of a loop, so that no sum of strides overflows 64 bits.
constexpr int64_t kMostSteps = 1 << 28;

/// Runs the first steps of an accumulation, those in which all its masks hold, with the loop over
/// them innermost.
class StepSinker {
public:
  StepSinker(const Accumulation &found, const CostModel &cpu)
      : found(found), cpu(cpu), loop(found.loop), b(found.loop) {}

  void run() {
    countSteps();
    buildModel();
    if (succeeded(chooseDimensions()) && succeeded(restateAddresses())) {
      auto masked = cast<LoopOp>(b.clone(*model.front(), withMasks));
      assumeMasks();
      emitNest();
      masked.erase();
      skipSteadySteps();
    }
    model.front().erase();
  }

private:
  Value wide(Value value) { return b.convert(value, b.getI64Type()); }
  /// A value that `step` additions of `increment` have taken from `first`.
  Value after(Value first, Value increment, Value step) {
    return b.add(first, b.mul(b.convert(step, first.getType()), increment));
  }

  void countSteps() {
    Value lower = loop.getLowerBound(), upper = loop.getUpperBound(), step = loop.getStep();
    Value runs = b.bitAnd(b.compare(Predicate::slt, lower, upper),
                          b.compare(Predicate::sgt, step, b.zero(step.getType())));
    Value last = b.quotient(b.sub(b.sub(upper, lower), b.integer(step.getType(), 1)), step);
    last = b.convert(last, b.getI64Type(), /*isSigned=*/false);
    steps = b.add(last, b.i64(1));
    require(b.bitAnd(runs, b.compare(Predicate::ult, last, b.i64(kMostSteps))));
    lasts = {last};
    for (LoopOp dimension : found.nest) {
      require(b.compare(Predicate::sgt, dimension.getUpper(), b.i64(0)));
      lasts.push_back(b.sub(dimension.getUpper(), b.i64(1)));
    }
  }

  void require(Value condition) { possible = possible ? b.bitAnd(condition, possible) : condition; }
  void forbid(Value condition) { require(arith::XOrIOp::create(b, condition, b.boolean(true))); }

  /// One nest over the steps and the block, with all code in its innermost body, to take apart.
  void buildModel() {
    Builder::InsertionGuard guard(b);
    auto open = [&](Value upper, int64_t extent) {
      return model.emplace_back(b.enterLoop(upper, extent)).getIndex();
    };
    Value step = open(steps, kMostSteps);
    for (LoopOp dimension : found.nest)
      modelled.map(dimension.getIndex(), open(dimension.getUpper(), dimension.getLength()));
    modelled.map(loop.getInductionVar(), after(loop.getLowerBound(), loop.getStep(), step));
    for (auto [position, increment] : found.increments)
      modelled.map(loop.getRegionIterArg(position),
                   after(loop.getInitArgs()[position], increment, step));
    for (Operation &op : loop.getBody()->without_terminator())
      if (isPureScalar(&op))
        b.clone(op, modelled);
    for (Operation &op : LoopOp(found.nest.back()).getBody()->without_terminator())
      b.clone(op, modelled);
    for (LoadOp load : model.back().getBody()->getOps<LoadOp>())
      if (!load.getScratch() || StrideAnalysis(model.front()).varies(load.getAddress()))
        streams.push_back(load);
  }

  /// Vectors run along a dimension in which all that a step loads is adjacent. Rows are jammed
  /// along one in which some of it is the same.
  LogicalResult chooseDimensions() {
    for (unsigned depth : llvm::seq<unsigned>(1, model.size())) {
      StrideAnalysis analysis(model[depth]);
      auto has = [&](Spacing wanted) {
        return llvm::count_if(streams,
                              [&](LoadOp load) { return spacingOf(load, analysis) == wanted; });
      };
      if (has(Spacing::Adjacent) &&
          size_t(has(Spacing::Adjacent) + has(Spacing::Same)) == streams.size() &&
          model[depth].getLength() >= CostModel::kShortestRun)
        lanes = depth;
    }
    if (!lanes)
      return failure();
    for (unsigned depth : llvm::seq<unsigned>(1, model.size())) {
      StrideAnalysis along(model[lanes]), across(model[depth]);
      auto isShared = [&](LoadOp load) {
        return along.varies(load.getAddress()) && !across.varies(load.getAddress());
      };
      if (llvm::any_of(streams, isShared))
        jammed = depth;
    }
    return chooseParts();
  }

  /// If each step goes on where the last ended, a strip of each would hop through that run.
  /// A row that is too long for the registers then does better with its sums in memory.
  LogicalResult chooseParts() {
    LoopOp along = model[lanes];
    StrideAnalysis bySteps(model.front());
    auto goesOn = [&](LoadOp load) {
      return load.getScratch() ||
             bySteps.constantStride(load.getAddress(), StrideAnalysis::Estimate) ==
                 along.getLength() * accessBytes(load);
    };
    unsigned bits = 0;
    for (StoreOp store : stores())
      bits = std::max<unsigned>(bits, 8 * accessBytes(store));
    if (!along.isWhole() || !llvm::all_of(streams, goesOn))
      return success();
    parts = cpu.partsOfAccumulator(along.getLength(), bits, stores().size());
    if (parts)
      jammed = 0;
    return success(parts || !cpu.prefetches() || cpu.partsOfRow(along.getLength(), bits));
  }

  /// Nothing is assumed of an offset from one step to the next, so its range is tested.
  LogicalResult restateAddresses() {
    b.setInsertionPoint(model.front());
    SetVector<Operation *> assumed;
    for (LoadOp load : streams)
      for (LoopOp dimension : model)
        StrideAnalysis(dimension).findAssumed(load.getAddress(), assumed);
    for (Operation *extension : assumed) {
      std::optional<LinearForm> offsets =
          linearForm(extension->getOperand(0), model, StrideAnalysis::Exact);
      if (!offsets || !extension->getOperand(0).getType().isInteger(32))
        return failure();
      forbid(overflows(b, *offsets, lasts));
    }
    for (LoadOp load : streams) {
      std::optional<LinearForm> form =
          linearForm(load.getAddress(), model, StrideAnalysis::Assumed);
      if (!form)
        return failure();
      Builder at(load);
      Value address = form->base;
      for (auto [dimension, stride] : llvm::zip_equal(model, form->strides))
        address = at.add(address, at.mul(dimension.getIndex(), stride));
      load.getAddressMutable().assign(address);
    }
    return success();
  }

  /// Cuts `steady` down to the steps in which `condition` holds for the whole block.
  LogicalResult limitSteps(Value condition) {
    auto compare = condition.getDefiningOp<arith::CmpIOp>();
    Predicate predicate = compare ? compare.getPredicate() : Predicate::eq;
    if (predicate < Predicate::slt || predicate > Predicate::sge ||
        !compare.getLhs().getType().isInteger(32))
      return failure();
    bool swapped = predicate >= Predicate::sgt;
    std::optional<LinearForm> low =
        linearForm(compare->getOperand(swapped), model, StrideAnalysis::Exact);
    std::optional<LinearForm> high =
        linearForm(compare->getOperand(!swapped), model, StrideAnalysis::Exact);
    if (!low || !high)
      return failure();
    forbid(b.bitOr(overflows(b, *low, lasts), overflows(b, *high, lasts)));

    // The condition holds as long as there is room between the two.
    Values closing;
    for (auto [up, down] : llvm::zip_equal(low->strides, high->strides))
      closing.push_back(b.sub(wide(up), wide(down)));
    Value room =
        b.sub(b.sub(wide(high->base), wide(low->base)),
              reach(b, ValueRange(closing).drop_front(), ValueRange(lasts).drop_front()).second);
    room = b.sub(room, b.i64(predicate == Predicate::slt || predicate == Predicate::sgt));
    require(b.compare(Predicate::sge, room, b.i64(0)));
    Value closes = b.compare(Predicate::sgt, closing[0], b.i64(0));
    if (constantOf(closes) != 0) {
      Value holding = b.add(b.quotient(room, closing[0]), b.i64(1));
      steady = b.select(closes, b.minimum(steady, holding, false), steady);
    }
    return success();
  }

  void assumeMasks() {
    steady = steps;
    Conditions holding = maskConditions(model.back());
    holding.remove_if([&](Value condition) { return failed(limitSteps(condition)); });
    assumeConditions(model.back(), holding);
    isMasked = !holding.empty();
    steady = b.select(possible, steady, b.i64(0));
  }

  /// The model's body at `indices`, without its stores, and with `sums` for what they overwrite.
  IRMapping instantiate(ValueRange indices, ValueRange sums) {
    IRMapping mapping;
    for (auto [dimension, index] : llvm::zip_equal(model, indices))
      mapping.map(dimension.getIndex(), index);
    DenseMap<Value, Value> current;
    for (auto [store, sum] : llvm::zip(stores(), sums))
      current[store.getAddress()] = sum;
    for (Operation &op : model.back().getBody()->without_terminator()) {
      auto load = dyn_cast<LoadOp>(op);
      if (Value sum = load ? current.lookup(load.getAddress()) : nullptr)
        mapping.map(load.getResult(), sum);
      else if (!isa<StoreOp>(op))
        b.clone(op, mapping);
    }
    return mapping;
  }

  SmallVector<StoreOp> stores() { return to_vector(model.back().getBody()->getOps<StoreOp>()); }

  /// Where the steps read one run of memory, asks for what follows.
  void prefetchRun(const IRMapping &step) {
    if (!parts || !cpu.prefetches())
      return;
    // What all rows share stays in the cache.
    auto isShared = [&](LoadOp load) {
      return llvm::all_of(llvm::seq<unsigned>(1, model.size()), [&](unsigned depth) {
        return depth == lanes || !StrideAnalysis(model[depth]).varies(load.getAddress());
      });
    };
    for (LoadOp load : streams)
      if (!load.getScratch() && !isShared(load))
        PrefetchOp::create(
            b, b.add(step.lookupOrDefault(load.getAddress()), b.i64(cpu.prefetchDistance())),
            b.getI64IntegerAttr(accessBytes(load)));
  }

  /// Takes the steps from `begin` to `end` for one element at each of `rows` along a dimension.
  void emitElements(Values indices, unsigned dimension, ValueRange rows, Value begin, Value end,
                    Value isLater) {
    auto inRow = [&](Value row, Value step) {
      indices[dimension] = row;
      indices[0] = step;
      return indices;
    };
    Values addresses, starts;
    SmallVector<Type> types;
    for (Value row : rows) {
      IRMapping mapping = instantiate(inRow(row, begin), {});
      for (StoreOp store : stores()) {
        addresses.push_back(mapping.lookupOrDefault(store.getAddress()));
        types.push_back(store.getValue().getType());
      }
      starts.append(found.starts);
    }
    auto loadSums = [&](ArrayRef<Value> known) {
      Values sums;
      for (auto [address, type, value] : llvm::zip_equal(addresses, types, known))
        sums.push_back(value ? value : b.loadScratch(address, type));
      return sums;
    };
    Values sums = b.branch(
        found.fills.empty() ? b.boolean(true) : isLater,
        [&] { return loadSums(Values(starts.size())); }, [&] { return loadSums(starts); });
    auto takeStep = [&](Value step, ValueRange carried) {
      Values next;
      for (Value row : rows) {
        IRMapping mapping = instantiate(inRow(row, step), carried.drop_front(next.size()));
        prefetchRun(mapping);
        for (StoreOp store : stores())
          next.push_back(mapping.lookupOrDefault(store.getValue()));
      }
      return next;
    };
    sums = b.loop(begin, end, kMostSteps, sums, takeStep, LoopFacts().independently()).getResults();
    // And for the step that a mask cuts short, or the stream would break at the end of each row.
    // Only the addresses of that copy are used.
    for (Value row : parts ? rows : ValueRange())
      prefetchRun(instantiate(inRow(row, end), {}));
    for (auto [sum, address] : llvm::zip_equal(sums, addresses))
      b.storeScratch(sum, address);
  }

  /// One row's part of the step that a mask cuts short, while the row is still in the first cache.
  void emitShortStep(Values indices) {
    indices[0] = steady;
    LoopOp along = model[lanes];
    auto element = [&](Value lane, ValueRange) {
      indices[lanes] = lane;
      IRMapping mapping;
      for (auto [dimension, index] : llvm::zip_equal(model, indices))
        mapping.map(withMasks.lookup(dimension.getIndex()), index);
      for (Operation &op : withMasks.lookup(model.back().getBody())->without_terminator())
        b.clone(op, mapping);
      return Values();
    };
    b.blockLoop(along.getLength(), {}, element, LoopFacts().inAnyOrder());
  }

  void emitNest() {
    Value hasShortStep = b.bitAnd(b.compare(Predicate::ne, steady, b.i64(0)),
                                  b.compare(Predicate::ne, steady, steps));
    hasShortStep = parts && isMasked ? hasShortStep : b.boolean(false);
    Shape extents;
    Values counts;
    for (auto [depth, dimension] : llvm::enumerate(model)) {
      bool isPlain = depth && depth != lanes && depth != jammed;
      extents.push_back(isPlain ? dimension.getLength() : 1);
      counts.push_back(isPlain ? dimension.getUpper() : nullptr);
    }
    Value most = b.i64(parts ? kMostSteps : cpu.stepsInRegisters());
    int64_t length = model[lanes].getLength() / std::max<int64_t>(parts, 1);
    auto emitPass = [&](Value pass, ValueRange) {
      Value begin = b.mul(pass, most), end = b.minimum(b.add(begin, most), steady, false);
      Value isLater = b.compare(Predicate::ne, pass, b.i64(0));
      b.nest(extents, counts, LoopFacts().independently(), [&](ValueRange outer) {
        auto emitRows = [&](ValueRange rows) {
          auto strip = [&](Value lane, ValueRange) {
            Values indices = outer;
            indices[lanes] = lane;
            Values places;
            for (int64_t part : llvm::seq(parts))
              places.push_back(b.add(lane, b.i64(part * length)));
            emitElements(indices, parts ? lanes : jammed, parts ? ValueRange(places) : rows, begin,
                         end, isLater);
            return Values();
          };
          b.loop(b.i64(0), parts ? b.i64(length) : model[lanes].getUpper(), length, {}, strip,
                 LoopFacts().independently())
              .setVector(true);
          b.onlyIf(hasShortStep, [&] { emitShortStep(outer); });
        };
        if (jammed)
          b.cover(model[jammed].getUpper(), model[jammed].getLength(),
                  {CostModel::jammedRows(stores().size()), 1}, emitRows);
        else
          emitRows(outer[0]);
      });
      return Values();
    };
    b.plainLoop(b.quotientUp(steady, most), {}, emitPass);
    steady = b.add(steady, b.convert(hasShortStep, b.getI64Type(), /*isSigned=*/false));
  }

  void skipSteadySteps() {
    // The first pass needs no first values in memory.
    for (LoopOp fill : found.fills) {
      auto branch = scf::IfOp::create(b, b.compare(Predicate::eq, steady, b.i64(0)),
                                      /*withElseRegion=*/false);
      fill->moveBefore(branch.thenYield());
    }
    for (auto [position, increment] : found.increments)
      loop.getInitArgsMutable()[position].set(
          after(loop.getInitArgs()[position], increment, steady));
    Value isDone = b.bitAnd(possible, b.compare(Predicate::eq, steady, steps));
    // After the last step the counter may have overflowed.
    Value lower = after(loop.getLowerBound(), loop.getStep(), steady);
    loop.setUpperBound(b.select(isDone, lower, loop.getUpperBound()));
    loop.setLowerBound(lower);
  }

  const Accumulation &found;
  const CostModel &cpu;
  scf::ForOp loop;
  Builder b;
  /// The loop over the steps, then those of the block.
  SmallVector<LoopOp> model;
  IRMapping modelled;
  /// From the model to a copy that keeps its masks, and whether the model has lost any.
  IRMapping withMasks;
  bool isMasked = false;
  Values lasts;
  /// The loads of all but the accumulators.
  SmallVector<LoadOp> streams;
  /// Places in `model`, or 0 for none.
  unsigned lanes = 0, jammed = 0;
  /// If not 0, a step takes a whole row in so many vectors, and no rows are jammed.
  int64_t parts = 0;
  Value steps, steady, possible;
};

struct SinkSteps : TargetPass<impl::SinkStepsBase<SinkSteps>> {
  using TargetPass::TargetPass;

  void runOnOperation() override {
    bool changed = false;
    getOperation().walk([&](scf::ForOp loop) {
      if (std::optional<Accumulation> found = vectorBits ? findAccumulation(loop) : std::nullopt) {
        StepSinker(*found, costModel()).run();
        changed = true;
      }
    });
    if (changed)
      simplify(getOperation());
  }
};

} // namespace

} // namespace mlir::trv
