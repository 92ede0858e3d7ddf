#include "Vectorize/WidenBody.h"

#include "Vectorize/Idioms.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::trv {

Value repeatedValue(Builder &b, OperationName combiner, Value element, Value count) {
  StringRef name = combiner.getStringRef();
  if (llvm::is_contained({"arith.muli", "arith.mulf", "arith.xori"}, name))
    return nullptr;
  if (name == arith::AddIOp::getOperationName())
    return b.mul(element, b.convert(count, element.getType()));
  if (name == arith::AddFOp::getOperationName() && !matchPattern(element, m_AnyZeroFloat()))
    return arith::MulFOp::create(b, element, arith::SIToFPOp::create(b, element.getType(), count));
  return element;
}

TypedAttr identityOf(ScanStepOp scan) {
  Operation &combiner = scan.getBody()->front();
  bool isAll = scan.getNumResults() == 1 &&
               llvm::equal(combiner.getOperands(), scan.getBody()->getArguments()) &&
               llvm::equal(combiner.getResults(), scan.getBody()->getTerminator()->getOperands());
  return isAll ? Builder::identityOf(combiner.getName(), scan.getType(0)) : TypedAttr();
}

DenseMap<Value, Value> buildStrides(LoopShape &shape, LinearTerms &terms) {
  DenseMap<Value, Value> strides;
  for (Value counter : shape.counters)
    strides[counter] = terms.stride(counter);
  for (Operation *access : shape.accesses)
    if (Value address = addressOperand(access)->get(); shape.isStrided(access))
      strides[address] = terms.stride(address);
  return strides;
}

void BodyWidener::run() {
  Value index = shape.loop.getIndex();
  if (shape.wide.contains(index))
    vectors[index] = counter(index);
  for (Operation &op : shape.loop.getBody()->without_terminator())
    widen(&op);
  b.setLoc(shape.loop.getLoc());
}

Value BodyWidener::vector(Value value) {
  return shape.analysis.varies(value) ? vectors.lookup(value)
                                      : lanes.splat(scalars.lookupOrDefault(value));
}

Value BodyWidener::either(Value value) {
  return shape.analysis.varies(value) ? vector(value) : scalars.lookupOrDefault(value);
}

Value BodyWidener::counter(Value value) {
  Value steps = lanes.steps(value.getType());
  steps = b.mul(steps, vector(strides.lookup(value)));
  return b.add(steps, lanes.splat(scalars.lookup(value)));
}

Values BodyWidener::widenBlock(Block &block) {
  for (Operation &op : block.without_terminator())
    widen(&op);
  return llvm::map_to_vector(block.getTerminator()->getOperands(),
                             [&](Value value) { return vector(value); });
}

void BodyWidener::keepFirstLane(Operation *op) {
  auto isKnown = [&](Value value) {
    return !shape.analysis.varies(value) || scalars.contains(value);
  };
  if (isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::ShLIOp, arith::ShRUIOp,
          arith::TruncIOp, arith::ExtSIOp, arith::ExtUIOp, arith::SelectOp>(op) &&
      !scalars.contains(op->getResult(0)) && llvm::all_of(op->getOperands(), isKnown))
    b.clone(*op, scalars);
}

std::pair<Value, Value> BodyWidener::splitMask(Value mask) {
  if (shape.analysis.varies(mask))
    return {b.boolean(true), vector(mask)};
  return {either(mask), nullptr};
}

Access BodyWidener::access(Operation *op, Value mask) {
  Value address = addressOperand(op)->get(), stride = strides.lookup(address);
  if (!stride)
    return {vector(address), nullptr, mask, false, isPaired(op)};
  return {scalars.lookupOrDefault(address), scalars.lookupOrDefault(stride), mask,
          !constantOf(stride) && !shape.runsAcross(op), isPaired(op)};
}

void BodyWidener::widen(Operation *op) {
  b.setLoc(op->getLoc());
  if (!shape.isVarying(op)) {
    b.clone(*op, scalars);
    return;
  }
  keepFirstLane(op);
  if (!shape.isNeeded(op))
    return;

  Values results;
  if (op->getNumResults() && shape.counters.contains(op->getResult(0))) {
    results = {counter(op->getResult(0))};
  } else if (shape.goesLaneByLane(op)) {
    results = repeatForEachLane(op);
  } else if (auto load = dyn_cast<LoadOp>(op)) {
    results = {widenLoad(load)};
  } else if (auto store = dyn_cast<StoreOp>(op)) {
    widenStore(store);
  } else if (auto prefetch = dyn_cast<PrefetchOp>(op)) {
    int64_t bytes = lanes.tuned() * int64_t(prefetch.getStride().value_or(0));
    if (Value first = scalars.lookupOrNull(prefetch.getAddress()))
      b.prefetch(first, std::max<int64_t>(bytes, 1));
  } else if (auto sum = dyn_cast<AccumulateOp>(op)) {
    widenAccumulate(sum);
  } else if (auto scan = dyn_cast<ScanStepOp>(op)) {
    results = widenScan(scan);
  } else if (auto step = dyn_cast<MultiplyAddOp>(op)) {
    Value rhs = vector(step.getRhs()), addend = vector(step.getAddend());
    results = {lanes.multiplyAdd(either(step.getLhs()), rhs, addend, /*keep=*/false)};
  } else if (auto loop = dyn_cast<LoopOp>(op)) {
    results = widenLoop(loop);
  } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
    results = widenBranch(branch);
  } else if (auto repair = dyn_cast<RepairOp>(op)) {
    results = widenRepair(repair);
  } else {
    results = widenElementwise(op);
  }
  for (auto [result, widened] : llvm::zip_equal(op->getResults(), results))
    vectors[result] = widened;
}

Value BodyWidener::widenLoad(LoadOp op) {
  auto [happens, mask] = splitMask(op.getMask());
  auto isMaskedAlike = [&](OpOperand &use) {
    auto store = dyn_cast<StoreOp>(use.getOwner());
    return store && &use == &store.getValueMutable() && store.getMask() == op.getMask();
  };
  auto load = [&, mask = mask] {
    Value loaded = lanes.load(op.getType(), access(op, mask));
    bool showsOther = mask && !llvm::all_of(op->getUses(), isMaskedAlike);
    return Values{showsOther ? b.select(mask, loaded, vector(op.getOther())) : loaded};
  };
  return b.branch(happens, load, [&] { return Values{vector(op.getOther())}; })[0];
}

void BodyWidener::widenStore(StoreOp op) {
  if (Values fields = segmentFields(op, shape.analysis, shape.cpu); !fields.empty()) {
    for (Value &field : fields)
      field = vector(field);
    return lanes.storeSegments(fields, access(op, nullptr).address);
  }
  auto [happens, mask] = splitMask(op.getMask());
  Value values = vector(op.getValue());
  b.onlyIf(happens, [&, mask = mask] { lanes.store(values, access(op, mask)); });
}

void BodyWidener::widenAccumulate(AccumulateOp op) {
  OperationName combiner = op.getCombinerName();
  Type type = op.getValues()[0].getType();
  Values elements, sums, addresses;
  for (auto [value, summand, address] :
       llvm::zip_equal(op.getValues(), summands(op), op.getAddresses())) {
    Value sofar = b.loadScratch(either(address), type);
    if (Value all = shape.analysis.varies(value)
                        ? nullptr
                        : repeatedValue(b, combiner, either(value), lanes.length())) {
      b.storeScratch(b.combine(combiner, sofar, all), either(address));
      continue;
    }
    elements.push_back(vector(summand));
    sums.push_back(sofar);
    addresses.push_back(either(address));
  }
  if (!sums.empty())
    sums = lanes.reduceOnce(*laneReduction(combiner, type, shape.cpu), elements, sums);
  for (auto [sum, address] : llvm::zip_equal(sums, addresses))
    b.storeScratch(sum, address);
}

/// After the step for a distance, each lane has combined twice that many elements, in order.
Values BodyWidener::widenScan(ScanStepOp op) {
  auto combine = [&](Values earlier, ValueRange later) {
    llvm::append_range(earlier, later);
    for (auto [argument, value] : llvm::zip_equal(op.getBody()->getArguments(), earlier))
      vectors[argument] = value;
    return widenBlock(*op.getBody());
  };
  Values scanned =
      llvm::map_to_vector(op.getElements(), [&](Value value) { return vector(value); });
  Value lane = lanes.steps(b.getI8Type());
  for (int64_t distance = 1; distance < lanes.most(); distance *= 2) {
    if (!paddings.empty()) {
      Value &padding = paddings[llvm::Log2_64(distance)];
      padding = lanes.slideUp(scanned.front(), distance, padding);
      scanned = combine({padding}, scanned);
      continue;
    }
    Values earlier =
        llvm::map_to_vector(scanned, [&](Value values) { return lanes.slideUp(values, distance); });
    Value hasEarlier =
        b.compare(arith::CmpIPredicate::uge, lane, lanes.splat(b.integer(b.getI8Type(), distance)));
    scanned = blend(hasEarlier, combine(earlier, scanned), scanned);
  }
  auto continued = [&] {
    return combine(
        llvm::map_to_vector(op.getRunning(),
                            [&](Value value) { return lanes.splat(scalars.lookup(value)); }),
        scanned);
  };
  if (identityOf(op))
    return continued();
  Value follows = b.compare(arith::CmpIPredicate::ne, scalars.lookup(op.getPosition()), b.i64(0));
  return b.branch(follows, continued, [&] { return scanned; });
}

Value BodyWidener::widenBfloat(RoundToBfloatOp op) {
  auto rounded = [&](Value real) {
    return lanes.roundedHighHalf(arith::BitcastOp::create(b, lanes.type(b.getI32Type()), real));
  };
  if (Operation *arithmetic = arithmeticBehind(op)) {
    bool swaps =
        !isa<arith::SubFOp>(arithmetic) && !shape.analysis.varies(arithmetic->getOperand(0));
    Value lhs = vector(arithmetic->getOperand(swaps));
    return rounded(
        lanes.exactly(arithmetic->getName(), lhs, either(arithmetic->getOperand(!swaps))));
  }
  Value real = vector(op.getReal());
  Value isNan = arith::CmpFOp::create(b, arith::CmpFPredicate::UNE, real, real);
  Value nan = lanes.splat(b.integer(op.getType(), RoundToBfloatOp::kNan));
  return b.select(isNan, nan, rounded(real));
}

Values BodyWidener::widenElementwise(Operation *op) {
  if (auto rounding = dyn_cast<RoundToBfloatOp>(op))
    return {widenBfloat(rounding)};
  if (auto halves = dyn_cast<ConcatenateOp>(op))
    return {lanes.concatenate(vector(halves.getLow()), vector(halves.getHigh()))};
  if (Value real = shape.cpu.scalable ? roundedToInteger(op) : nullptr)
    return {lanes.nearestInteger(vector(real), op->getResult(0).getType())};
  if (auto estimate = dyn_cast<EstimateReciprocalOp>(op))
    return {lanes.estimateReciprocal(vector(estimate.getReal()))};
  if (Values bytes = shape.cpu.scalable ? byteFactors(op) : Values(); !bytes.empty()) {
    bool swaps = !shape.analysis.varies(bytes[1]);
    Value rhs = vector(bytes[!swaps]), nothing = lanes.splat(b.zero(op->getResult(0).getType()));
    return {lanes.multiplyAdd(either(bytes[swaps]), rhs, nothing, /*keep=*/false)};
  }
  if (Value bound = shape.cpu.scalable ? uniformBound(op, shape.analysis) : nullptr)
    return {lanes.bound(op->getName(), vector(otherOperand(op, bound)), either(bound))};
  if (Value half = shape.cpu.widensByMultiplying() ? raisedHalf(op) : nullptr)
    return {lanes.raise(vector(half))};
  if (isLoneExtension(op) && shape.cpu.widensByAdding(isa<arith::ExtFOp>(op)))
    return {lanes.extend(vector(op->getOperand(0)), isa<arith::ExtSIOp>(op))};
  if (auto choice = shape.cpu.scalable ? flaggedChoice(op, shape.analysis) : std::nullopt) {
    // A branch costs less than a mask of the flag.
    Value mask = vector(choice->condition);
    Value first = vector(op->getOperand(1)), second = vector(op->getOperand(2));
    return b.branch(
        either(choice->flag), [&] { return Values{lanes.choose(mask, second, first)}; },
        [&] { return Values{lanes.choose(mask, first, second)}; });
  }
  Values operands =
      llvm::map_to_vector(op->getOperands(), [&](Value value) { return vector(value); });
  // As written these need vectors of twice the width, and RVV has none past 64 bits.
  if (isa<arith::MulUIExtendedOp, arith::MulSIExtendedOp>(op) &&
      cast<VectorType>(operands[0].getType()).isScalable()) {
    Value low = b.mul(operands[0], operands[1]);
    return {low, lanes.multiplyHigh(operands[0], operands[1], isa<arith::MulSIExtendedOp>(op))};
  }
  Operation *wide = b.clone(*op);
  wide->setOperands(operands);
  for (Value result : wide->getResults())
    result.setType(lanes.type(result.getType()));
  return wide->getResults();
}

Values BodyWidener::widenLoop(LoopOp op) {
  Values initial = llvm::map_to_vector(op.getInitial(), [&](Value value) { return vector(value); });
  auto body = [&](Value index, ValueRange carried) {
    scalars.map(op.getIndex(), index);
    for (auto [argument, widened] : llvm::zip_equal(op.getCarried(), carried))
      vectors[argument] = widened;
    Values next = widenBlock(*op.getBody());
    // One with another use would be copied.
    for (auto [values, yielded] : llvm::zip_equal(next, op.getYielded()))
      if (yielded.hasOneUse())
        values = lanes.trim(values);
    return next;
  };
  return b.loop(either(op.getLower()), either(op.getUpper()), op.getLength(), initial, body, {})
      .getResults();
}

Values BodyWidener::widenBranch(scf::IfOp op) {
  auto ifTrue = [&] { return widenBlock(*op.thenBlock()); };
  auto ifFalse = [&] { return op.elseBlock() ? widenBlock(*op.elseBlock()) : Values(); };
  Value condition = either(op.getCondition());
  if (!shape.analysis.varies(op.getCondition()))
    return b.branch(condition, ifTrue, ifFalse);

  Values usual = ifFalse();
  return blend(condition, ifTrue(), usual);
}

Values BodyWidener::widenRepair(RepairOp op) {
  Values usual = llvm::map_to_vector(op.getUsual(), [&](Value value) { return vector(value); });
  bool varies = shape.analysis.varies(op.getCondition());
  Value condition = either(op.getCondition());
  auto mend = [&] {
    llvm::SaveAndRestore seldom(lanes.seldom, true);
    Values mended = widenBlock(*op.getBody());
    return varies ? blend(condition, mended, usual) : mended;
  };
  Value any = condition;
  if (varies) {
    // The answer takes a while to leave the vector unit, which can do the usual work meanwhile.
    Builder::InsertionGuard guard(b);
    if (condition.getDefiningOp() && condition.getParentBlock() == b.getInsertionBlock())
      b.setInsertionPointAfterValue(condition);
    any = lanes.any(condition);
  }
  return b.branch(b.unlikely(any), mend, [&] { return usual; });
}

Values BodyWidener::blend(Value condition, Values ifTrue, ValueRange ifFalse) {
  for (auto [result, otherwise] : llvm::zip_equal(ifTrue, ifFalse))
    result = b.select(condition, result, otherwise);
  return ifTrue;
}

Values BodyWidener::repeatForEachLane(Operation *op) {
  Values initial;
  for (Type type : op->getResultTypes())
    initial.push_back(b.zero(lanes.type(type)));
  return b.plainLoop(lanes.length(), initial, [&](Value lane, ValueRange sofar) {
    IRMapping mapping;
    for (Value input : inputsOf(op)) {
      Value value = either(input);
      mapping.map(input, shape.analysis.varies(input)
                             ? LLVM::ExtractElementOp::create(b, value, lane).getResult()
                             : value);
    }
    Values results;
    for (auto [result, values] : llvm::zip_equal(b.clone(*op, mapping)->getResults(), sofar))
      results.push_back(LLVM::InsertElementOp::create(b, values, result, lane));
    return results;
  });
}

} // namespace mlir::trv
