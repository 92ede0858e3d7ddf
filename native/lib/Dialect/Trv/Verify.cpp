// The premises that passes rely on. The optimiser is verified after each of its passes.
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "triton-riscv/Dialect/Trv/Ops.h"

namespace mlir::trv {

static LogicalResult verifySignature(Operation *op, Region &region, TypeRange taken,
                                     TypeRange yielded) {
  if (!llvm::equal(region.getArgumentTypes(), taken))
    return op->emitOpError("needs a region that takes (") << taken << ")";
  Block &body = region.front();
  if (body.empty() || !isa<YieldOp>(body.back()) ||
      !llvm::equal(body.back().getOperandTypes(), yielded))
    return op->emitOpError("needs a region that ends in a trv.yield of (") << yielded << ")";
  return success();
}

static LogicalResult verifyFold(Operation *op, unsigned axis, bool keepsAxis) {
  if (!op->getNumOperands() || failed(verifyCompatibleShapes(op->getOperandTypes())) ||
      axis >= cast<ShapedType>(op->getOperand(0).getType()).getRank())
    return op->emitOpError("needs inputs of one shape, which has its axis");
  SmallVector<Type> elements, results;
  for (Type type : op->getOperandTypes()) {
    auto input = cast<RankedTensorType>(type);
    elements.push_back(input.getElementType());
    results.push_back(keepsAxis ? input
                                : RankedTensorType(RankedTensorType::Builder(input).dropDim(axis)));
  }
  if (!llvm::equal(op->getResultTypes(), results))
    return op->emitOpError("must give (") << TypeRange(results) << ")";
  SmallVector<Type> pairs = elements;
  pairs.append(elements);
  return verifySignature(op, op->getRegion(0), pairs, elements);
}

static LogicalResult verifyRoom(Operation *op, Value address, ShapedType block) {
  auto buffer = address.getDefiningOp<BufferOp>();
  uint64_t bytes = block.getNumElements() * llvm::divideCeil(block.getElementTypeBitWidth(), 8);
  if (!buffer || buffer.getBytes() < bytes)
    return op->emitOpError("needs a trv.buffer of at least ") << bytes << " bytes";
  return success();
}

static LogicalResult verifyFactor(Operation *op, Type factor, Type sum) {
  if (!factor.isIntOrFloat() || !sum.isIntOrFloat() ||
      isa<FloatType>(factor) != isa<FloatType>(sum) ||
      factor.getIntOrFloatBitWidth() > sum.getIntOrFloatBitWidth())
    return op->emitOpError("cannot widen factors of ") << factor << " to a sum of " << sum;
  return success();
}

LogicalResult TrvDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  auto bytes = dyn_cast<IntegerAttr>(attribute.getValue());
  if (attribute.getName() == kArenaBytesAttr && (!bytes || bytes.getValue().isNegative()))
    return op->emitOpError() << kArenaBytesAttr << " must be a count of bytes";
  return success();
}

static LogicalResult verifyPair(Operation *access, Type type) {
  if (!type.isInteger(16) && !type.isInteger(32) && !type.isInteger(64))
    return access->emitOpError("can take a pair only as an integer of 16, 32 or 64 bits");
  return success();
}

LogicalResult LoadOp::verify() {
  if (getPlainSum() && !(getScratch() && isa<FloatType>(getType())))
    return emitOpError("can know a plain sum only of a float in the arena");
  return getPaired() ? verifyPair(*this, getType()) : success();
}

LogicalResult StoreOp::verify() {
  return getPaired() ? verifyPair(*this, getValue().getType()) : success();
}

LogicalResult EstimateReciprocalOp::verify() {
  for (auto loop = (*this)->getParentOfType<LoopOp>(); loop; loop = loop->getParentOfType<LoopOp>())
    if (loop.getVector())
      return success();
  return emitOpError("must stand in a vector loop");
}

LogicalResult ReduceOp::verifyRegions() { return verifyFold(*this, getAxis(), false); }
LogicalResult ScanOp::verifyRegions() { return verifyFold(*this, getAxis(), true); }
LogicalResult ViewOp::verify() { return verifyRoom(*this, getBuffer(), getType()); }
LogicalResult CommitOp::verify() { return verifyRoom(*this, getBuffer(), getBlock().getType()); }
LogicalResult MultiplyAddOp::verify() { return verifyFactor(*this, getLhs().getType(), getType()); }

LogicalResult ConcatenateOp::verify() {
  if (getType().getWidth() != 2 * getLow().getType().getIntOrFloatBitWidth())
    return emitOpError("must give twice the bits of a half");
  return success();
}

static LogicalResult verifyHasUnit(Operation *op) {
  auto branch = op->getParentOfType<scf::IfOp>();
  while (branch && !(branch.getCondition().getDefiningOp<HasMatrixUnitOp>() &&
                     branch.getThenRegion().isAncestor(op->getParentRegion())))
    branch = branch->getParentOfType<scf::IfOp>();
  return branch ? success() : op->emitOpError("must stand behind a test for the matrix unit");
}

LogicalResult MatrixProductOp::verify() {
  size_t passes = getLeft().size() * getRight().size(), ahead = getAhead().size();
  if (passes < 1 || passes > 2 || ahead % 2 || ahead / 2 > kMostAhead)
    return emitOpError("takes one plane of one factor, one or two of the other, and up to five "
                       "pairs of values ahead");
  return verifyHasUnit(*this);
}

LogicalResult WeaveLinesOp::verify() {
  if (getLines().size() != kLines || getPlanes().empty() || getPlanes().size() > 2)
    return emitOpError("takes four lines, and one plane or two");
  return verifyHasUnit(*this);
}

static LogicalResult verifyOrdering(Operation *op, StringRef ordering) {
  if (llvm::is_contained({"monotonic", "acquire", "release", "acq_rel"}, ordering))
    return success();
  return op->emitOpError("has the unknown ordering ") << ordering;
}

LogicalResult AtomicRmwOp::verify() {
  if (!llvm::is_contained(
          {"xchg", "add", "fadd", "_and", "_or", "_xor", "max", "min", "umax", "umin"}, getKind()))
    return emitOpError("has the unknown kind ") << getKind();
  return verifyOrdering(*this, getOrdering());
}

LogicalResult AtomicUpdateOp::verifyRegions() {
  if (failed(verifySignature(*this, getRegion(), getType(), getType())))
    return failure();
  if (!llvm::all_of(*getBody(), [](Operation &inner) { return isPureScalar(&inner); }))
    return emitOpError("may repeat its region, which can therefore have no effect");
  return verifyOrdering(*this, getOrdering());
}

LogicalResult RepairOp::verifyRegions() {
  if (!llvm::equal(getUsual().getTypes(), getResultTypes()))
    return emitOpError("must give the types of its usual values");
  if (!isPureScalar(*this))
    return emitOpError("may run for lanes that do not need it, so it can have no effect");
  return verifySignature(*this, getRegion(), {}, getResultTypes());
}

LogicalResult AccumulateOp::verify() {
  if (!getCombinerName().hasTrait<OpTrait::IsCommutative>())
    return emitOpError("needs the name of a commutative operation");
  if (getValues().empty() || !llvm::all_equal(getValues().getTypes()))
    return emitOpError("needs one or more values of one type");
  return success();
}

LogicalResult ScanStepOp::verifyRegions() {
  SmallVector<Type> pairs(getResultTypes());
  llvm::append_range(pairs, getResultTypes());
  if (!llvm::equal(getOperands().drop_front().getTypes(), pairs))
    return emitOpError("must give the types of its running values, which are its elements' too");
  return verifySignature(*this, getCombiner(), pairs, getResultTypes());
}

static LogicalResult verifyVectorChoice(LoopOp loop) {
  std::optional<ArrayRef<int32_t>> width = loop.getWidth();
  auto isPowerOfTwo = [](int32_t n) { return n > 0 && llvm::has_single_bit(uint32_t(n)); };
  if (width && (!loop.getVector() || width->size() != 2 || !llvm::all_of(*width, isPowerOfTwo)))
    return loop.emitOpError("can have a width only if it is a vector loop: registers, then bits");
  if (!loop.getVector())
    return success();
  if (!loop.isIndependent() || loop.getStep() != 1)
    return loop.emitOpError("can be widened only if it is independent and steps by one");
  for (auto outer = loop->getParentOfType<LoopOp>(); outer;
       outer = outer->getParentOfType<LoopOp>())
    if (outer.getVector())
      return loop.emitOpError("cannot be widened inside another vector loop");
  return success();
}

LogicalResult LoopOp::verifyRegions() {
  if (!llvm::equal(getInitial().getTypes(), getResultTypes()))
    return emitOpError("must give the types that it carries");
  SmallVector<Type> taken{getLower().getType()};
  llvm::append_range(taken, getResultTypes());
  if (failed(verifySignature(*this, getRegion(), taken, getResultTypes())))
    return failure();

  if (getConstantIntValue(getLower()).value_or(0) < 0 ||
      getConstantIntValue(getUpper()).value_or(0) > getLength() ||
      getUsually().value_or(1) - 1 >= getExtent())
    return emitOpError("runs outside its extent of ") << getExtent();
  if (isIndependent() && hasOrderedEffect(*this))
    return emitOpError("holds an atomic, a volatile load or a call with an effect, so its "
                       "iterations are not independent");
  if (getParallel() && getNumResults() && (getNumResults() > 1 || getCarried()[0].getNumUses() > 1))
    return emitOpError("is parallel, so it can carry only one reduction, updated once");
  return verifyVectorChoice(*this);
}

LogicalResult DotOp::verifyRegions() {
  auto yielded = [](Region &region) {
    Block &body = region.front();
    return !body.empty() && body.back().getNumOperands() ? body.back().getOperand(0).getType()
                                                         : NoneType::get(region.getContext());
  };
  Type index = IntegerType::get(getContext(), 64);
  Type factor = yielded(getLhs()), sum = yielded(getInitial());
  SmallVector<Type> indices(3, index);
  if (failed(verifySignature(*this, getLhs(), indices, factor)) ||
      failed(verifySignature(*this, getRhs(), indices, factor)) ||
      failed(verifySignature(*this, getInitial(), indices, sum)) ||
      failed(verifySignature(*this, getEpilogue(), {index, index, index, sum}, {})))
    return failure();

  if (!getLive().empty() && getLive().size() != 2)
    return emitOpError("needs two live counts, of its rows and of its columns, or none");

  auto findStore = [](StoreOp) { return WalkResult::interrupt(); };
  auto stores = [&](Region &region) { return region.walk(findStore).wasInterrupted(); };
  if (hasOrderedEffect(*this) || llvm::any_of((*this)->getRegions().drop_back(), stores))
    return emitOpError("can have no effect but the stores of its epilogue");
  return verifyFactor(*this, factor, sum);
}

} // namespace mlir::trv
