#include "Vectorize/LoopShape.h"

#include "mlir/IR/Matchers.h"

#include "Vectorize/Idioms.h"
#include "mlir/Dialect/Math/IR/Math.h"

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

LoopShape::LoopShape(LoopOp loop, const CostModel &cpu) : loop(loop), cpu(cpu), analysis(loop) {
  collect(*loop.getBody());
  scan = scanOf(loop);
  if (!scan)
    findReduction();
  if (valid)
    findWideValues();
}

bool LoopShape::isVarying(Operation *op) {
  auto varies = [&](Value value) { return analysis.varies(value); };
  return isa<LoopOp, scf::ForOp, AccumulateOp>(op) || llvm::any_of(inputsOf(op), varies) ||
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
  if (isa<RoundToBfloatOp>(op))
    return !cpu.scalable;
  return !hasVectorForm(op) && !isa<LoopOp, YieldOp, scf::YieldOp>(op);
}

void LoopShape::collect(Block &block) {
  for (Operation *op : to_vector(llvm::make_pointer_range(block))) {
    if (!isVarying(op))
      continue;
    valid &= llvm::all_of(op->getResultTypes(), [](Type type) { return type.isIntOrFloat(); });
    if (!goesLaneByLane(op)) {
      if (addressOperand(op))
        accesses.push_back(op);
      for (Region &region : op->getRegions())
        for (Block &nested : region)
          collect(nested);
    }
    operations.push_back(op);
  }
}

void LoopShape::findReduction() {
  if (!loop.getNumResults() || loop.getYielded()[0] == loop.getCarried()[0])
    return;
  Value carried = loop.getCarried()[0];
  Operation *update = loop.getYielded()[0].getDefiningOp();
  std::optional<vector::CombiningKind> kind = update ? laneReduction(update, cpu) : std::nullopt;
  if (!kind || !carried.hasOneUse() || *carried.user_begin() != update) {
    valid = false;
    return;
  }
  Value element = otherOperand(update, carried);
  reduction = Reduction{update, *kind, element, {}, {}};
  if (!analysis.varies(element) || !cpu.scalable)
    return;

  auto product = element.getDefiningOp<arith::MulFOp>();
  if (isa<arith::AddFOp>(update) && isContracted(product) && product->hasOneUse())
    reduction->product = product;
  auto term = element.getDefiningOp<MultiplyAddOp>();
  if (term && term->hasOneUse() && *kind == vector::CombiningKind::ADD &&
      (matchPattern(term.getAddend(), m_NegZeroFloat()) ||
       matchPattern(term.getAddend(), m_Zero())))
    reduction->product = term;
  auto choice = element.getDefiningOp<arith::SelectOp>();
  if (choice && isa<arith::MinSIOp>(update) &&
      constantOf(choice.getFalseValue()) == llvm::maxIntN(bitsOf(element)) &&
      analysis.constantStride(choice.getTrueValue(), StrideAnalysis::Exact) == 1 &&
      analysis.cannotWrap(choice.getTrueValue()) &&
      llvm::none_of(operations, llvm::IsaPred<StoreOp>) &&
      analysis.hasInvariantTerms(choice.getTrueValue()))
    reduction->search = choice;
}

void LoopShape::findWideValues() {
  auto need = [&](Value value) {
    if (!analysis.varies(value) || !wide.insert(value).second)
      return;
    if (analysis.isLinear(value, StrideAnalysis::Exact))
      counters.insert(value);
  };
  if (reduction && reduction->search)
    need(reduction->search.getCondition());
  else if (reduction)
    need(reduction->element);
  for (Operation *op : llvm::reverse(operations)) {
    if (!isNeeded(op) || (op->getNumResults() && counters.contains(op->getResult(0))))
      continue;
    llvm::for_each(vectorsFor(op), need);
  }
}

SmallVector<Value> LoopShape::vectorsFor(Operation *op) {
  if (goesLaneByLane(op))
    return SmallVector<Value>(inputsOf(op).getArrayRef());
  if (isa<PrefetchOp>(op))
    return {};
  if (op == scan)
    return scan.getElements();
  if (auto sum = dyn_cast<AccumulateOp>(op))
    return summands(sum);
  if (cpu.scalable) {
    if (auto rounding = dyn_cast<RoundToBfloatOp>(op))
      if (Operation *arithmetic = arithmeticBehind(rounding))
        return arithmetic->getOperands();
    if (Value real = roundedToInteger(op))
      return {real};
    if (SmallVector<Value> bytes = byteFactors(op); !bytes.empty())
      return bytes;
    if (auto fields = segmentFields(op, analysis, cpu); !fields.empty())
      return fields;
    if (Value half = cpu.widensByMultiplying() ? raisedHalf(op) : nullptr)
      return {half};
    if (std::optional<FlaggedChoice> choice = flaggedChoice(op, analysis))
      return {choice->condition, op->getOperand(1), op->getOperand(2)};
  }
  SmallVector<Value> values;
  for (OpOperand &operand : op->getOpOperands())
    if (&operand != addressOperand(op) || !isStrided(op))
      values.push_back(operand.get());
  return values;
}

bool LoopShape::isSeldomRun(Operation *op) { return op->getParentOfType<RepairOp>() != nullptr; }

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
  auto readBy = [&](Operation *op) {
    return llvm::filter_to_vector(vectorsFor(op),
                                  [&](Value value) { return wide.contains(value); });
  };
  auto needed = llvm::filter_to_vector(operations, [&](Operation *op) { return isNeeded(op); });
  auto isCounter = [&](Operation *op) {
    return op->getNumResults() && counters.contains(op->getResult(0));
  };

  // These hold their registers throughout: accumulators, broadcast scalars, the steps of counters,
  // and what an inner loop uses from outside.
  DenseSet<Value> pinned;
  if (reduction && !reduction->search)
    pinned.insert(loop.getCarried()[0]);
  if (wide.contains(loop.getIndex()))
    pinned.insert(loop.getIndex());
  // Constants that are made anew in each strip take turns in one group.
  Value anyConstant;
  auto remakes = [&](Value value) {
    if (!cpu.remakesConstants(width) || !matchPattern(value, m_Constant()))
      return false;
    if (!anyConstant)
      anyConstant = value;
    return true;
  };
  bool masked = false;
  for (Operation *op : needed) {
    if (isCounter(op)) {
      pinned.insert(op->getResult(0));
      continue;
    }
    if (auto rounding = dyn_cast<RoundToBfloatOp>(op))
      masked |= !arithmeticBehind(rounding); // For its NaNs.
    for (Value value : readBy(op)) {
      masked |= bitsOf(value) == 1;
      // What an inner loop carries is updated in place, so it is counted as what the loop yields.
      auto inner = dyn_cast<LoopOp>(op->getParentOp());
      if (inner && value.getParentBlock() != op->getBlock() && inner != loop)
        pinned.insert(value);
    }
    for (OpOperand &operand : op->getOpOperands())
      if (needsBroadcast(operand))
        pinned.insert(remakes(operand.get()) ? anyConstant : operand.get());
  }

  // Seldom-run code may spill: longer vectors hide more of the usual path's latency.
  SetVector<Value> live;
  auto total = [&](const auto &values) {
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
      live.remove(result);
    live.remove_if([&](Value value) {
      return isa<BlockArgument>(value) &&
             !value.getParentBlock()->getParentOp()->isProperAncestor(op);
    });
    // The operations inside a loop come next, and from them its first values are one with its own.
    if (isCounter(op) || isa<LoopOp>(op))
      continue;
    for (Value value : readBy(op))
      if (!pinned.contains(value))
        live.insert(value);
    if (takesPairs(op)) {
      masked |= isa<StoreOp>(op);
      peak = std::max<unsigned>(peak, total(live) +
                                          (width.registers * accessBytes(op) * 16 / width.bits));
    }
    // A widening instruction may not write over its source.
    if (isa<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp, ConcatenateOp>(op))
      peak = std::max(peak, total(live) + registers(op->getResult(0)));
  }
  return peak + total(pinned) > cpu.freeRegisters(width, masked);
}

int64_t LoopShape::usualLength() { return loop.getUsually().value_or(loop.getExtent()); }

bool LoopShape::isStrided(Operation *access) {
  return analysis.isLinear(addressOperand(access)->get(), StrideAnalysis::Exact);
}

std::optional<int64_t> LoopShape::constantStride(Operation *access) {
  return analysis.constantStride(addressOperand(access)->get(), StrideAnalysis::Exact);
}

bool LoopShape::takesPairs(Operation *op) {
  return addressOperand(op) && !isPaired(op) && cpu.takesPairs(constantStride(op), accessBytes(op));
}

bool LoopShape::runsAcross(Operation *access) {
  Value address = addressOperand(access)->get();
  for (auto other = access->getParentOfType<LoopOp>(); other;
       other = other->getParentOfType<LoopOp>())
    if (other != loop && StrideAnalysis(other).constantStride(address, StrideAnalysis::Estimate) ==
                             accessBytes(access))
      return true;
  return false;
}

bool LoopShape::isFlat(size_t mostValues) {
  auto isStraight = [&](Operation *op) {
    return isa<RepairOp>(op) || !(op->getNumRegions() || goesLaneByLane(op));
  };
  return wide.size() <= mostValues && llvm::all_of(operations, isStraight) &&
         llvm::all_of(accesses,
                      [&](Operation *access) { return constantStride(access).has_value(); });
}

Width LoopShape::chooseWidth() {
  if (std::optional<ArrayRef<int32_t>> given = loop.getWidth())
    return {unsigned((*given)[0]), unsigned((*given)[1])};
  unsigned bits = 8;
  bool scattered = false;
  for (Operation *access : accesses) {
    bits = std::max<unsigned>(bits, accessBytes(access) * (takesPairs(access) ? 16 : 8));
    scattered |= constantStride(access) != accessBytes(access);
  }
  for (Value value : wide)
    bits = std::max(bits, bitsOf(value));
  if (reduction)
    bits = std::max(bits, bitsOf(reduction->element));
  // What is reduced takes a vector even if it is the same in all lanes.
  for (Operation *op : operations)
    if (auto sum = dyn_cast<AccumulateOp>(op))
      bits = std::max(bits, bitsOf(summands(sum).front()));
  if (scan)
    return cpu.scanWidth(bits, usualLength());
  return cpu.chooseWidth(bits, usualLength(), scattered,
                         [&](Width width) { return spills(width); });
}

} // namespace mlir::trv
