#include "LoopShape.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::trv {
namespace {

unsigned bitsOf(Value value) { return value.getType().getIntOrFloatBitWidth(); }

bool isContracted(Operation *op) {
  auto flags = dyn_cast_or_null<arith::ArithFastMathInterface>(op);
  return flags && flags.getFastMathFlagsAttr() &&
         bitEnumContainsAll(flags.getFastMathFlagsAttr().getValue(),
                            arith::FastMathFlags::contract);
}

} // namespace

LoopShape::LoopShape(scf::ForOp loop, const Target &target)
    : loop(loop), analysis(loop), target(target) {
  collect(*loop.getBody());
  findReduction();
  if (valid)
    findWideValues();
}

SetVector<Value> LoopShape::inputsOf(Operation *op) {
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

bool LoopShape::isVarying(Operation *op) {
  auto varies = [&](Value value) { return analysis.varies(value); };
  return isa<scf::ForOp>(op) || llvm::any_of(inputsOf(op), varies) ||
         llvm::any_of(op->getResults(), varies);
}

bool LoopShape::isNeeded(Operation *op) {
  if (op == loop.getBody()->getTerminator())
    return false;
  return op->getNumRegions() || !op->getNumResults() ||
         llvm::any_of(op->getResults(), [&](Value result) { return wide.contains(result); });
}

bool LoopShape::goesLaneByLane(Operation *op) {
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return analysis.varies(branch.getCondition()) && !isPureScalar(op);
  return !hasVectorForm(op) && !op->hasAttr(kExtentAttr) && !isa<scf::YieldOp>(op);
}

void LoopShape::collect(Block &block) {
  for (Operation *op : to_vector(llvm::make_pointer_range(block))) {
    if (!isVarying(op))
      continue;
    valid &= llvm::all_of(op->getResultTypes(), [](Type type) { return type.isIntOrFloat(); });
    if (!goesLaneByLane(op)) {
      if (OpOperand *address = addressOperand(op))
        strides[op] = analysis.stride(address->get(), LinearAnalysis::Address);
      for (Region &region : op->getRegions())
        for (Block &nested : region)
          collect(nested);
    }
    operations.push_back(op);
  }
}

void LoopShape::findReduction() {
  if (!loop.getNumResults() || loop.getYieldedValues()[0] == loop.getRegionIterArg(0))
    return;
  Value carried = loop.getRegionIterArg(0);
  Operation *update = loop.getYieldedValues()[0].getDefiningOp();
  std::optional<vector::CombiningKind> kind = update ? laneReduction(update, target) : std::nullopt;
  if (!kind || !carried.hasOneUse() || *carried.user_begin() != update) {
    valid = false;
    return;
  }
  Value element = otherOperand(update, carried);
  reduction = Reduction{update, *kind, element, {}, {}};
  if (!analysis.varies(element) || !target.scalable)
    return;

  auto product = element.getDefiningOp<arith::MulFOp>();
  if (isa<arith::AddFOp>(update) && isContracted(product) && product->hasOneUse())
    reduction->product = product;
  auto choice = element.getDefiningOp<arith::SelectOp>();
  if (choice && isa<arith::MinSIOp>(update) &&
      constantOf(choice.getFalseValue()) == llvm::maxIntN(bitsOf(element)) &&
      analysis.constantStride(choice.getTrueValue(), LinearAnalysis::Exact) == 1 &&
      analysis.cannotWrap(choice.getTrueValue()) &&
      llvm::none_of(operations, llvm::IsaPred<StoreOp>) &&
      hoistValue(analysis.start(choice.getTrueValue()), loop))
    reduction->search = choice;
}

void LoopShape::findWideValues() {
  auto need = [&](Value value) {
    if (!analysis.varies(value) || !wide.insert(value).second)
      return;
    if (Value step = analysis.stride(value, LinearAnalysis::Exact))
      counters[value] = step;
  };
  if (reduction && reduction->search)
    need(reduction->search.getCondition());
  else if (reduction)
    need(reduction->element);
  for (Operation *op : llvm::reverse(operations)) {
    if (!isNeeded(op) || (op->getNumResults() && counters.contains(op->getResult(0))))
      continue;
    if (goesLaneByLane(op)) {
      for (Value input : inputsOf(op))
        need(input);
      continue;
    }
    for (OpOperand &operand : op->getOpOperands())
      if (&operand != addressOperand(op) || !strides.lookup(op))
        need(operand.get());
  }
}

bool LoopShape::isSeldomRun(Operation *op) {
  for (; op != loop; op = op->getParentOp())
    if (op->getParentOp()->hasAttr(kRareAttr) && op->getParentRegion()->getRegionNumber() == 0)
      return true;
  return false;
}

/// Whether an instruction cannot take the uniform `operand` as a scalar.
bool LoopShape::needsBroadcast(OpOperand &operand) {
  Operation *op = operand.getOwner();
  if (analysis.varies(operand.get()) || isSeldomRun(op))
    return false;
  if (isa<arith::AddFOp, arith::SubFOp>(op) && isContracted(op))
    return isContracted(op->getOperand(!operand.getOperandNumber()).getDefiningOp<arith::MulFOp>());
  return operand.getOperandNumber() == 2 &&
         (isa<math::FmaOp>(op) ||
          (isa<arith::SelectOp>(op) && !analysis.varies(op->getOperand(1))));
}

bool LoopShape::spills(Width width) {
  auto registers = [&](Value value) {
    return bitsOf(value) == 1 ? 0 : std::max(1u, width.registers * bitsOf(value) / width.bits);
  };
  auto isRead = [&](OpOperand &operand) {
    Operation *op = operand.getOwner();
    return wide.contains(operand.get()) && !(&operand == addressOperand(op) && strides.lookup(op));
  };
  auto needed = llvm::filter_to_vector(operations, [&](Operation *op) { return isNeeded(op); });
  auto isCounter = [&](Operation *op) {
    return op->getNumResults() && counters.contains(op->getResult(0));
  };

  // These hold their registers throughout: accumulators, broadcast scalars, the steps of counters,
  // and what an inner loop uses from outside.
  DenseSet<Value> pinned;
  if (reduction && !reduction->search)
    pinned.insert(loop.getRegionIterArg(0));
  bool masked = false;
  for (Operation *op : needed) {
    if (isCounter(op)) {
      pinned.insert(op->getResult(0));
      continue;
    }
    for (OpOperand &operand : op->getOpOperands()) {
      Value value = operand.get();
      bool outside = value.getParentBlock() != op->getBlock() && isa<scf::ForOp>(op->getParentOp());
      masked |= isRead(operand) && bitsOf(value) == 1;
      if (isRead(operand) ? outside || isa<BlockArgument>(value) : needsBroadcast(operand))
        pinned.insert(value);
    }
  }

  // Seldom-run code may spill: longer vectors hide more of the usual path's latency.
  DenseSet<Value> live;
  auto total = [&](const DenseSet<Value> &values) {
    unsigned sum = 0;
    for (Value value : values)
      sum += registers(value);
    return sum;
  };
  unsigned peak = 0;
  for (Operation *op : llvm::reverse(needed)) {
    for (Value result : op->getResults())
      if (wide.contains(result) && !pinned.contains(result))
        live.insert(result);
    if (!isSeldomRun(op))
      peak = std::max(peak, total(live));
    for (Value result : op->getResults())
      live.erase(result);
    if (isCounter(op))
      continue;
    for (OpOperand &operand : op->getOpOperands())
      if (isRead(operand) && !pinned.contains(operand.get()))
        live.insert(operand.get());
    // A widening instruction may not write over its source.
    if (isa<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp>(op))
      peak = std::max(peak, total(live) + registers(op->getResult(0)));
  }
  // Masks go in the first register, which takes its whole group.
  unsigned reserved = masked ? std::max(width.registers, 2u) : 0;
  return peak + total(pinned) + reserved > target.vectorRegisters;
}

int64_t LoopShape::usualLength() {
  auto usual = loop->getAttrOfType<IntegerAttr>(kUsualLengthAttr);
  return usual ? usual.getInt() : extentOf(loop);
}

bool LoopShape::isFlat(size_t mostValues) {
  auto isStraight = [&](Operation *op) {
    return op->hasAttr(kRareAttr) || !(op->getNumRegions() || goesLaneByLane(op));
  };
  return wide.size() <= mostValues && llvm::all_of(operations, isStraight) &&
         llvm::all_of(strides, [](auto access) { return constantOf(access.second).has_value(); });
}

Width LoopShape::chooseWidth() {
  Width width{target.scalable ? 8u : 4u, 8};
  bool scattered = false;
  for (Operation *op : operations) {
    if (isa<MultiplyAddOp>(op))
      return {unsigned(loop->getAttrOfType<IntegerAttr>(kVectorAttr).getInt()),
              bitsOf(op->getResult(0))};
    if (addressOperand(op)) {
      width.bits = std::max<unsigned>(width.bits, accessBytes(op) * 8);
      scattered |= constantOf(strides.lookup(op)) != accessBytes(op);
    }
  }
  for (Value value : wide)
    width.bits = std::max(width.bits, bitsOf(value));
  if (reduction)
    width.bits = std::max(width.bits, bitsOf(reduction->element));
  // Without RVV, LLVM takes such an access apart lane by lane.
  if (scattered && !target.scalable)
    width.registers = 1;
  auto halfIsEnough = [&] {
    return width.registers * target.vectorBits / width.bits / 2 >= usualLength();
  };
  while (width.registers > 1 && (halfIsEnough() || spills(width)))
    width.registers /= 2;
  // A fixed vector must be full, so it may have to be less than a register.
  while (!target.scalable && target.vectorBits / width.bits > usualLength())
    width.bits *= 2;
  return width;
}

} // namespace mlir::trv
