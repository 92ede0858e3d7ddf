#include "Analysis/Strides.h"

namespace mlir::trv {
namespace {

/// What one of the operations that keep a value linear gives for constants.
std::optional<int64_t> evaluate(Operation *op, std::optional<int64_t> lhs,
                                std::optional<int64_t> rhs) {
  if (isa<arith::MulIOp, arith::ShLIOp>(op) && (lhs == 0 || (isa<arith::MulIOp>(op) && rhs == 0)))
    return 0;
  if (!lhs || !rhs)
    return std::nullopt;
  unsigned bits = op->getResult(0).getType().getIntOrFloatBitWidth();
  uint64_t x = *lhs, y = *rhs;
  if (isa<arith::ShLIOp>(op) && y >= bits)
    return std::nullopt;
  uint64_t result = isa<arith::AddIOp>(op)   ? x + y
                    : isa<arith::SubIOp>(op) ? x - y
                    : isa<arith::MulIOp>(op) ? x * y
                    : isa<arith::ShLIOp>(op) ? x << y
                                             : x;
  return llvm::SignExtend64(result, bits);
}

bool isDivision(Operation *op) {
  return isa<arith::RemSIOp, arith::RemUIOp, arith::DivSIOp, arith::DivUIOp>(op);
}

} // namespace

bool StrideAnalysis::varies(Value value) {
  if (auto known = varying.find(value); known != varying.end())
    return known->second;
  bool result = computeVaries(value);
  return varying[value] = result;
}

bool StrideAnalysis::computeVaries(Value value) {
  if (!isInside(value, loop))
    return false;
  Operation *op = value.getDefiningOp();
  if (!op) {
    auto owner = dyn_cast<LoopOp>(value.getParentRegion()->getParentOp());
    return !owner || owner == loop || value != owner.getIndex();
  }
  if (isa<LoopOp, scf::ForOp, scf::WhileOp>(op))
    return true;
  auto check = [&](Operation *inner) {
    for (Value operand : inner->getOperands())
      if (!isInside(operand, op) && varies(operand))
        return WalkResult::interrupt();
    return WalkResult::advance();
  };
  return op->walk(check).wasInterrupted();
}

StrideAnalysis::Slope StrideAnalysis::slope(Value value, Mode mode) {
  auto type = dyn_cast<IntegerType>(value.getType());
  if (!type || type.getWidth() < 8 || type.getWidth() > 64)
    return {};
  if (auto known = slopes[mode].find(value); known != slopes[mode].end())
    return known->second;
  Slope result;
  if (value == loop.getIndex() || !varies(value))
    result = {true, value == loop.getIndex()};
  else if (Operation *op = value.getDefiningOp())
    result = computeSlope(op, mode);
  return slopes[mode][value] = result;
}

StrideAnalysis::Slope StrideAnalysis::computeSlope(Operation *op, Mode mode) {
  if (mode == Estimate && isWrappingIndex(op))
    return {true, isa<arith::RemSIOp, arith::RemUIOp>(op)};
  if (mode == Estimate && isDivision(op) && !varies(op->getOperand(1)) &&
      constantStride(op->getOperand(0), mode) == 0)
    return {true, 0};
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::ShLIOp, arith::TruncIOp,
           arith::ExtSIOp, arith::ExtUIOp>(op))
    return {};

  Value lhs = op->getOperand(0);
  Slope left = slope(lhs, mode);
  if (!left.linear)
    return {};
  if (op->getNumOperands() == 1) {
    bool assumed = mode == Assumed && isa<arith::ExtSIOp>(op) && lhs.getType().isInteger(32);
    if (!isa<arith::TruncIOp>(op) && !assumed && mode != Estimate && !cannotWrap(lhs))
      return {};
    return {true, evaluate(op, left.step, 0)};
  }

  Value rhs = op->getOperand(1);
  Slope right = slope(rhs, mode);
  if (!right.linear)
    return {};
  if (isa<arith::AddIOp, arith::SubIOp>(op))
    return {true, evaluate(op, left.step, right.step)};
  if (!varies(rhs))
    return {true, evaluate(op, left.step, constantOf(rhs))};
  if (isa<arith::MulIOp>(op) && !varies(lhs))
    return {true, evaluate(op, constantOf(lhs), right.step)};
  return {};
}

std::optional<int64_t> StrideAnalysis::constantStart(Value value) {
  if (!varies(value))
    return constantOf(value);
  Operation *op = value.getDefiningOp();
  if (!op)
    return 0;
  if (auto known = constantStarts.find(value); known != constantStarts.end())
    return known->second;
  std::optional<int64_t> lhs = constantStart(op->getOperand(0));
  if (lhs && isa<arith::ExtUIOp>(op))
    *lhs &= llvm::maxUIntN(op->getOperand(0).getType().getIntOrFloatBitWidth());
  std::optional<int64_t> rhs = op->getNumOperands() > 1 ? constantStart(op->getOperand(1)) : 0;
  return constantStarts[value] = evaluate(op, lhs, rhs);
}

/// The low bits of `value` that are known to be zero when the loop's index is.
unsigned StrideAnalysis::startAlignment(Value value, unsigned depth) {
  constexpr unsigned kDeepest = 12;
  if (std::optional<int64_t> constant = value == loop.getIndex() ? 0 : constantOf(value))
    return llvm::countr_zero(uint64_t(*constant));
  if (depth == kDeepest)
    return 0;
  auto of = [&](Value operand) { return startAlignment(operand, depth + 1); };
  Operation *op = value.getDefiningOp();
  if (!op) {
    // The index of the kernel's own loop, or a counter that it advances by adding.
    auto argument = cast<BlockArgument>(value);
    auto owner = dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp());
    if (!owner)
      return 0;
    if (argument == owner.getInductionVar())
      return std::min(of(owner.getLowerBound()), of(owner.getStep()));
    auto next = owner.getTiedLoopYieldedValue(argument)->get().getDefiningOp<arith::AddIOp>();
    if (!next || next.getLhs() != argument)
      return 0;
    return std::min(of(owner.getTiedLoopInit(argument)->get()), of(next.getRhs()));
  }
  if (isa<arith::AddIOp, arith::SubIOp, arith::MinSIOp, arith::MaxSIOp>(op))
    return std::min(of(op->getOperand(0)), of(op->getOperand(1)));
  if (isa<arith::MulIOp>(op))
    return std::min(of(op->getOperand(0)) + of(op->getOperand(1)), 64u);
  if (isa<arith::ShLIOp>(op))
    return std::min<uint64_t>(
        of(op->getOperand(0)) + (constantOf(op->getOperand(1)).value_or(0) & 63), 64);
  return isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp>(op) ? of(op->getOperand(0)) : 0;
}

bool StrideAnalysis::cannotWrap(Value value) {
  std::optional<int64_t> step = constantStride(value, Exact);
  if (!step || !llvm::isInt<32>(*step))
    return false;
  int64_t span = *step * (loop.getLength() - 1);
  unsigned bits = std::min(value.getType().getIntOrFloatBitWidth() - 1, 62u);
  if (std::optional<int64_t> first = constantStart(value))
    return llvm::isUIntN(bits, *first) && llvm::isUIntN(bits, *first + span);
  // Both limits are multiples of any alignment, so a run inside one aligned stretch is safe.
  return span >= 0 && span < int64_t(1) << std::min(startAlignment(value, 0), bits);
}

SetVector<Value> StrideAnalysis::termsOf(Value value) {
  SetVector<Value> terms;
  terms.insert(value);
  for (size_t next = 0; next < terms.size(); ++next)
    if (Operation *op = terms[next].getDefiningOp(); op && varies(terms[next]))
      terms.insert(op->operand_begin(), op->operand_end());
  return terms;
}

bool StrideAnalysis::hasInvariantTerms(Value value) {
  return llvm::all_of(termsOf(value),
                      [&](Value term) { return varies(term) || isInvariant(term, loop); });
}

void StrideAnalysis::findAssumed(Value value, SetVector<Operation *> &extensions) {
  for (Value term : termsOf(value))
    if (term.getDefiningOp<arith::ExtSIOp>() && !isLinear(term, Exact))
      extensions.insert(term.getDefiningOp());
}

bool StrideAnalysis::isWrappingIndex(Operation *op) {
  if (!isDivision(op))
    return false;
  Value dividend = op->getOperand(0), divisor = op->getOperand(1);
  std::optional<int64_t> run = constantOf(divisor);
  return !isInside(divisor, loop) && (!run || *run >= CostModel::kShortestRun) &&
         dividend.getType().getIntOrFloatBitWidth() >= 32 && constantStride(dividend, Exact) == 1;
}

Spacing spacingOf(Operation *access, StrideAnalysis &analysis) {
  Value address = addressOperand(access)->get();
  std::optional<int64_t> step = analysis.constantStride(address, StrideAnalysis::Estimate);
  if (step == 0 || step == accessBytes(access))
    return step == 0 ? Spacing::Same : Spacing::Adjacent;
  return analysis.isLinear(address, StrideAnalysis::Estimate) ? Spacing::Strided
                                                              : Spacing::Scattered;
}

} // namespace mlir::trv
