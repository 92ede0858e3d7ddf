#include "Analysis/Operations.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::trv {

bool isBlock(Type type) { return isa<RankedTensorType>(type); }

RankedTensorType blockType(Value block) { return cast<RankedTensorType>(block.getType()); }

ArrayRef<int64_t> shapeOf(Value value) {
  return isBlock(value.getType()) ? blockType(value).getShape() : ArrayRef<int64_t>();
}

int64_t bytesOf(Type scalar) { return llvm::divideCeil(scalar.getIntOrFloatBitWidth(), 8); }

std::optional<int64_t> constantOf(Value value) {
  return value ? getConstantIntValue(value) : std::nullopt;
}

std::optional<int64_t> divisorOf(Operation *op) {
  constexpr int64_t kLongestShift = 30;
  int64_t operand = op->getNumOperands() == 2 ? constantOf(op->getOperand(1)).value_or(0) : 0;
  if (operand <= 0 || operand > (1 << kLongestShift))
    return std::nullopt;
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op))
    return operand;
  if (isa<arith::ShRSIOp, arith::ShRUIOp>(op) && operand <= kLongestShift)
    return 1 << operand;
  if (isa<arith::AndIOp>(op) && llvm::isMask_64(operand))
    return operand + 1;
  return std::nullopt;
}

bool isRemainder(Operation *op) { return isa<arith::RemSIOp, arith::RemUIOp, arith::AndIOp>(op); }

bool isInside(Value value, Operation *op) {
  return op->isAncestor(value.getParentRegion()->getParentOp());
}

bool isInvariant(Value value, Operation *scope) {
  SetVector<Value> needed;
  needed.insert(value);
  for (size_t next = 0; next < needed.size(); ++next) {
    if (!isInside(needed[next], scope))
      continue;
    Operation *op = needed[next].getDefiningOp();
    if (!op || op->getNumRegions() || isa<linalg::IndexOp>(op) || !isPureScalar(op))
      return false;
    needed.insert(op->operand_begin(), op->operand_end());
  }
  return true;
}

bool isSameScalar(Value a, Value b, unsigned depth) {
  constexpr unsigned kDeepest = 12;
  if (a == b)
    return true;
  Operation *first = a.getDefiningOp(), *second = b.getDefiningOp();
  if (!first || !second || depth == kDeepest || !isa<arith::ArithDialect>(first->getDialect()) ||
      first->getNumResults() != 1 || first->getName() != second->getName() ||
      a.getType() != b.getType() || first->getAttrDictionary() != second->getAttrDictionary())
    return false;
  return llvm::all_of_zip(first->getOperands(), second->getOperands(),
                          [&](Value x, Value y) { return isSameScalar(x, y, depth + 1); });
}

Value otherOperand(Operation *op, Value known) {
  return op->getOperand(op->getOperand(0) == known);
}

SetVector<Value> inputsOf(Operation *op) {
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

int64_t elementsOf(LoopOp loop) {
  return loop ? loop.getLength() * elementsOf(loop->getParentOfType<LoopOp>()) : 1;
}

OpOperand *addressOperand(Operation *op) {
  if (auto load = dyn_cast<LoadOp>(op))
    return &load.getAddressMutable();
  if (auto store = dyn_cast<StoreOp>(op))
    return &store.getAddressMutable();
  return nullptr;
}

Value maskOf(Operation *access) {
  auto load = dyn_cast<LoadOp>(access);
  return load ? load.getMask() : cast<StoreOp>(access).getMask();
}

int64_t accessBytes(Operation *access) {
  return bytesOf(isa<LoadOp>(access) ? access->getResult(0).getType()
                                     : cast<StoreOp>(access).getValue().getType());
}

bool isPaired(Operation *access) {
  auto load = dyn_cast<LoadOp>(access);
  return load ? load.getPaired() : cast<StoreOp>(access).getPaired();
}

BufferOp bufferOf(Value address) {
  while (auto sum = address.getDefiningOp<arith::AddIOp>())
    address = sum.getLhs();
  return address.getDefiningOp<BufferOp>();
}

Operation *soleAccess(linalg::GenericOp op) {
  Operation *access = nullptr;
  for (Operation &inner : *op.getBody()) {
    if (isPureScalar(&inner))
      continue;
    if (access || !addressOperand(&inner) || !hasVectorForm(&inner))
      return nullptr;
    access = &inner;
  }
  return access;
}

bool holdsPlainSum(ViewOp view) {
  auto keepsItPlain = [&](Value block) {
    if (auto zeros = block.getDefiningOp<linalg::FillOp>())
      return matchPattern(zeros.value(), m_PosZeroFloat());
    auto update = block.getDefiningOp<linalg::GenericOp>();
    if (!update || update.getNumResults() != 1)
      return false;
    auto sum = update.getBody()->getTerminator()->getOperand(0).getDefiningOp<arith::AddFOp>();
    return sum && llvm::any_of(update.getDpsInputOperands(), [&](OpOperand *input) {
             return input->get() == view && sum.getLhs() == update.getMatchingBlockArgument(input);
           });
  };
  return llvm::all_of(view.getBuffer().getUsers(), [&](Operation *user) {
    auto commit = dyn_cast<CommitOp>(user);
    return !commit || keepsItPlain(commit.getBlock());
  });
}

bool hasVectorForm(Operation *op) {
  if (auto load = dyn_cast<LoadOp>(op))
    return !load.getIsVolatile();
  if (isa<arith::ArithDialect>(op->getDialect()))
    return !isa<arith::RemFOp, arith::IndexCastOp, arith::IndexCastUIOp>(op);
  return isa<StoreOp, PrefetchOp, AccumulateOp, ScanStepOp, MultiplyAddOp, RepairOp, ConcatenateOp,
             RoundToBfloatOp, EstimateReciprocalOp, scf::IfOp, math::FmaOp, math::SqrtOp,
             math::AbsFOp, math::AbsIOp, math::CopySignOp, math::FloorOp, math::CeilOp,
             math::TruncOp, math::RoundOp, math::RoundEvenOp, math::CountLeadingZerosOp,
             math::CountTrailingZerosOp, math::CtPopOp>(op);
}

std::optional<vector::CombiningKind> laneReduction(Operation *combiner, const Target &target) {
  if (combiner->getNumResults() != 1)
    return std::nullopt;
  return laneReduction(combiner->getName(), combiner->getResult(0).getType(), target);
}

std::optional<vector::CombiningKind> laneReduction(OperationName combiner, Type type,
                                                   const Target &target) {
  using Kind = vector::CombiningKind;
  static constexpr std::pair<StringLiteral, Kind> kinds[] = {
      {"arith.andi", Kind::AND},          {"arith.ori", Kind::OR},
      {"arith.xori", Kind::XOR},          {"arith.addi", Kind::ADD},
      {"arith.addf", Kind::ADD},          {"arith.muli", Kind::MUL},
      {"arith.mulf", Kind::MUL},          {"arith.minsi", Kind::MINSI},
      {"arith.maxsi", Kind::MAXSI},       {"arith.minui", Kind::MINUI},
      {"arith.maxui", Kind::MAXUI},       {"arith.minnumf", Kind::MINNUMF},
      {"arith.maxnumf", Kind::MAXNUMF},   {"arith.minimumf", Kind::MINIMUMF},
      {"arith.maximumf", Kind::MAXIMUMF},
  };
  for (auto [name, kind] : kinds) {
    if (name != combiner.getStringRef())
      continue;
    bool bitwise = kind == Kind::AND || kind == Kind::OR || kind == Kind::XOR;
    // RVV has no product across lanes.
    if ((kind == Kind::MUL && target.scalable) || (!bitwise && type.isInteger(1)))
      return std::nullopt;
    return kind;
  }
  return std::nullopt;
}

Value narrowSummand(Value element, OperationName combiner) {
  auto extension = element.getDefiningOp<arith::ExtSIOp>();
  bool widens = extension && combiner.getStringRef() == arith::AddIOp::getOperationName() &&
                element.getType().isInteger(32) && extension.getIn().getType().isInteger(16);
  return widens ? extension.getIn() : Value();
}

ScanStepOp scanOf(LoopOp loop) {
  auto step = loop.getNumResults() ? loop.getYielded()[0].getDefiningOp<ScanStepOp>() : nullptr;
  bool isAll = step && step.getPosition() == loop.getIndex() &&
               llvm::equal(step.getResults(), loop.getYielded()) &&
               llvm::equal(step.getRunning(), loop.getCarried()) &&
               llvm::all_of(loop.getCarried(), [](Value value) { return value.hasOneUse(); });
  return isAll ? step : nullptr;
}

bool isContraction(Operation *op) { return isa<linalg::MatmulOp, linalg::BatchMatmulOp>(op); }

std::optional<Fold> asFold(Operation *op) {
  if (auto reduce = dyn_cast<linalg::ReduceOp>(op))
    return Fold{unsigned(reduce.getDimensions().front()), reduce.getInputs()};
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return Fold{reduce.getAxis(), reduce.getInputs()};
  if (auto scan = dyn_cast<ScanOp>(op))
    return Fold{scan.getAxis(), scan.getInputs()};
  return std::nullopt;
}

Shape iterationSpace(Operation *op) {
  if (auto generic = dyn_cast<linalg::GenericOp>(op))
    return generic.getStaticLoopRanges();
  if (isa<StoreOp, tensor::ExtractOp>(op))
    return {};
  bool overInput = asFold(op) || isa<CommitOp, HistogramOp>(op);
  return to_vector(blockType(overInput ? op->getOperand(0) : op->getResult(0)).getShape());
}

} // namespace mlir::trv
