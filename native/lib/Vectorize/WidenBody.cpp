#include "Vectorize/WidenBody.h"

#include "llvm/Support/SaveAndRestore.h"

namespace mlir::trv {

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
  if (isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::ShLIOp, arith::TruncIOp,
          arith::ExtSIOp, arith::ExtUIOp>(op) &&
      !scalars.contains(op->getResult(0)) && llvm::all_of(op->getOperands(), isKnown))
    b.clone(*op, scalars);
}

Access BodyWidener::access(Operation *op, Value mask) {
  Value address = addressOperand(op)->get(), stride = strides.lookup(address);
  mask = constantOf(mask).value_or(0) ? nullptr : vector(mask);
  if (!stride)
    return {vector(address), nullptr, mask, false};
  return {scalars.lookupOrDefault(address), scalars.lookupOrDefault(stride), mask,
          !constantOf(stride) && !shape.runsAcross(op)};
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
    Access from = access(op, load.getMask());
    Value loaded = lanes.load(load.getType(), from);
    auto isMaskedAlike = [&](OpOperand &use) {
      auto store = dyn_cast<StoreOp>(use.getOwner());
      return store && &use == &store.getValueMutable() && store.getMask() == load.getMask();
    };
    bool showsOther = from.mask && !llvm::all_of(load->getUses(), isMaskedAlike);
    results = {showsOther ? b.select(from.mask, loaded, vector(load.getOther())) : loaded};
  } else if (auto store = dyn_cast<StoreOp>(op)) {
    Value values = vector(store.getValue());
    lanes.store(values, access(op, store.getMask()));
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

Values BodyWidener::widenElementwise(Operation *op) {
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
    return widenBlock(*op.getBody());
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
  return b.branch(b.unlikely(varies ? lanes.any(condition) : condition), mend,
                  [&] { return usual; });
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
