#include "Analysis/Strides.h"

namespace mlir::trv {
namespace {

/// Shorter runs between wraps are cheaper as gathers.
constexpr int64_t kShortestRun = 16;

unsigned knownTrailingZeros(Value value, unsigned depth = 0);

/// For a loop's index, or a counter that the loop advances by adding.
unsigned loopTrailingZeros(BlockArgument argument, unsigned depth) {
  auto loop = dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp());
  if (!loop)
    return 0;
  Value first = loop.getLowerBound(), step = loop.getStep();
  if (argument != loop.getInductionVar()) {
    auto next = loop.getTiedLoopYieldedValue(argument)->get().getDefiningOp<arith::AddIOp>();
    if (!next || next.getLhs() != argument)
      return 0;
    first = loop.getTiedLoopInit(argument)->get();
    step = next.getRhs();
  }
  return std::min(knownTrailingZeros(first, depth), knownTrailingZeros(step, depth));
}

unsigned knownTrailingZeros(Value value, unsigned depth) {
  if (std::optional<int64_t> constant = constantOf(value))
    return llvm::countr_zero(uint64_t(*constant));
  if (++depth > 8)
    return 0;
  Operation *op = value.getDefiningOp();
  if (!op)
    return loopTrailingZeros(cast<BlockArgument>(value), depth);
  auto of = [&](unsigned operand) { return knownTrailingZeros(op->getOperand(operand), depth); };
  if (isa<arith::AddIOp, arith::SubIOp, arith::MinSIOp, arith::MaxSIOp>(op))
    return std::min(of(0), of(1));
  if (isa<arith::MulIOp>(op))
    return std::min(of(0) + of(1), 64u);
  if (isa<arith::ShLIOp>(op))
    return std::min<uint64_t>(of(0) + (constantOf(op->getOperand(1)).value_or(0) & 63), 64);
  return isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp>(op) ? of(0) : 0;
}

} // namespace

bool LinearAnalysis::varies(Value value) {
  if (auto known = varying.find(value); known != varying.end())
    return known->second;
  bool result = computeVaries(value);
  return varying[value] = result;
}

bool LinearAnalysis::computeVaries(Value value) {
  if (!isInside(value, loop))
    return false;
  Operation *op = value.getDefiningOp();
  if (!op) {
    // Inner block loops have the same bounds in every lane.
    auto owner = dyn_cast<scf::ForOp>(value.getParentRegion()->getParentOp());
    return !owner || owner == loop || !owner->hasAttr(kExtentAttr) ||
           value != owner.getInductionVar();
  }
  if (isa<scf::ForOp, scf::WhileOp>(op))
    return true;
  auto check = [&](Operation *inner) {
    for (Value operand : inner->getOperands())
      if (!isInside(operand, op) && varies(operand))
        return WalkResult::interrupt();
    return WalkResult::advance();
  };
  return op->walk(check).wasInterrupted();
}

Value LinearAnalysis::stride(Value value, Mode mode) {
  auto type = dyn_cast<IntegerType>(value.getType());
  if (!type || type.getWidth() < 8)
    return nullptr;
  if (auto known = strides[mode].find(value); known != strides[mode].end())
    return known->second;
  Value result;
  if (value == loop.getInductionVar() || !varies(value))
    result = Builder(loop).integer(value == loop.getInductionVar(), type);
  else if (Operation *op = value.getDefiningOp())
    result = computeStride(op, mode);
  return strides[mode][value] = result;
}

Value LinearAnalysis::computeStride(Operation *op, Mode mode) {
  Builder b(op);
  Type type = op->getResult(0).getType();
  if (mode == Estimate && isWrappingIndex(op))
    return b.integer(isa<arith::RemSIOp, arith::RemUIOp>(op), type);
  if (mode == Estimate && isa<arith::RemSIOp, arith::RemUIOp, arith::DivSIOp, arith::DivUIOp>(op) &&
      !varies(op->getOperand(1)) && constantStride(op->getOperand(0), mode) == 0)
    return b.zero(type);
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::ShLIOp, arith::TruncIOp,
           arith::ExtSIOp, arith::ExtUIOp>(op))
    return nullptr;

  Value lhs = op->getOperand(0), lhsStride = stride(lhs, mode);
  if (!lhsStride)
    return nullptr;
  if (op->getNumOperands() == 1) {
    bool assumed = mode != Exact && isa<arith::ExtSIOp>(op) && lhs.getType().isInteger(32);
    bool linear = isa<arith::TruncIOp>(op) || assumed || mode == Estimate || cannotWrap(lhs);
    return linear ? b.resize(lhsStride, type) : nullptr;
  }

  Value rhs = op->getOperand(1), rhsStride = stride(rhs, mode);
  if (!rhsStride)
    return nullptr;
  if (isa<arith::AddIOp>(op))
    return b.add(lhsStride, rhsStride);
  if (isa<arith::SubIOp>(op))
    return b.sub(lhsStride, rhsStride);
  if (!varies(rhs))
    return b.repeat(op, {lhsStride, rhs});
  return isa<arith::MulIOp>(op) && !varies(lhs) ? b.mul(lhs, rhsStride) : nullptr;
}

Value LinearAnalysis::start(Value value) {
  if (!varies(value))
    return value;
  if (Value known = starts.lookup(value))
    return known;
  Value result;
  if (Operation *op = value.getDefiningOp()) {
    SmallVector<Value, 2> operands;
    for (Value operand : op->getOperands())
      operands.push_back(start(operand));
    result = Builder(op).repeat(op, operands);
  } else {
    result = Builder(loop).i64(0);
  }
  return starts[value] = result;
}

bool LinearAnalysis::cannotWrap(Value value) {
  std::optional<int64_t> step = constantStride(value, Exact);
  if (!step || !llvm::isInt<32>(*step))
    return false;
  int64_t span = *step * (extentOf(loop) - 1);
  unsigned bits = std::min(value.getType().getIntOrFloatBitWidth() - 1, 62u);
  Value first = start(value);
  if (std::optional<int64_t> known = constantOf(first))
    return llvm::isUIntN(bits, *known) && llvm::isUIntN(bits, *known + span);
  // Both limits are multiples of any alignment, so a run inside one aligned stretch is safe.
  return span >= 0 && span < int64_t(1) << std::min(knownTrailingZeros(first), bits);
}

bool LinearAnalysis::isWrappingIndex(Operation *op) {
  if (!isa<arith::RemSIOp, arith::RemUIOp, arith::DivSIOp, arith::DivUIOp>(op))
    return false;
  Value dividend = op->getOperand(0), divisor = op->getOperand(1);
  return !isInside(divisor, loop) && constantOf(divisor).value_or(kShortestRun) >= kShortestRun &&
         dividend.getType().getIntOrFloatBitWidth() >= 32 && constantStride(dividend, Exact) == 1;
}

OpOperand *addressOperand(Operation *op) {
  if (auto load = dyn_cast<LoadOp>(op))
    return &load.getAddressMutable();
  if (auto store = dyn_cast<StoreOp>(op))
    return &store.getAddressMutable();
  return nullptr;
}

int64_t accessBytes(Operation *access) {
  return bytesOf(isa<LoadOp>(access) ? access->getResult(0).getType()
                                     : cast<StoreOp>(access).getValue().getType());
}

} // namespace mlir::trv
