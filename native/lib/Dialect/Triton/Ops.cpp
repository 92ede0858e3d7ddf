#include "triton-riscv/Dialect/Triton/Ops.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::trv::tt;

//===--- Syntax ---===//

static ParseResult parseWord(OpAsmParser &parser, StringAttr &word) {
  StringRef keyword;
  if (parser.parseKeyword(&keyword))
    return failure();
  word = parser.getBuilder().getStringAttr(keyword);
  return success();
}

static void printWord(OpAsmPrinter &printer, Operation *, StringAttr word) {
  printer << word.getValue();
}

//===--- What the constraints call ---===//

static bool isOneOf(Attribute attribute, ArrayRef<StringRef> words) {
  auto word = dyn_cast<StringAttr>(attribute);
  return word && llvm::is_contained(words, word.getValue());
}

static Type withElement(Type type, Type element) {
  auto block = dyn_cast<RankedTensorType>(type);
  return block ? block.clone(element) : element;
}

static Type pointeesOf(Type type) {
  auto pointer = dyn_cast<PointerType>(getElementTypeOrSelf(type));
  return pointer ? withElement(type, pointer.getPointee()) : type;
}

static Type maskOf(Type type) { return withElement(type, IntegerType::get(type.getContext(), 1)); }

#include "triton-riscv/Dialect/Triton/Dialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "triton-riscv/Dialect/Triton/Types.cpp.inc"

#define GET_OP_CLASSES
#include "triton-riscv/Dialect/Triton/Ops.cpp.inc"

void TritonDialect::initialize() {
  addTypes<PointerType, DescriptorType>();
  addOperations<
#define GET_OP_LIST
#include "triton-riscv/Dialect/Triton/Ops.cpp.inc"
      >();
}

/// Triton's only attribute of its own is the cache policy.
Attribute TritonDialect::parseAttribute(DialectAsmParser &parser, Type) const {
  return parser.parseKeyword("cache_policy") ? Attribute() : UnitAttr::get(getContext());
}

/// A CPU has one address space, so the one that may follow the pointee is dropped.
Type PointerType::parse(AsmParser &parser) {
  Type pointee;
  Attribute space;
  if (parser.parseLess() || parser.parseType(pointee) ||
      (succeeded(parser.parseOptionalComma()) && parser.parseAttribute(space)) ||
      parser.parseGreater())
    return {};
  return get(parser.getContext(), pointee);
}

void PointerType::print(AsmPrinter &printer) const { printer << '<' << getPointee() << '>'; }

Type DescriptorType::parse(AsmParser &parser) {
  SmallVector<int64_t> shape;
  Type element;
  if (parser.parseLess() || parser.parseDimensionList(shape, /*allowDynamic=*/false) ||
      parser.parseType(element) || parser.parseGreater())
    return {};
  if (shape.empty() || !element.isIntOrFloat()) {
    parser.emitError(parser.getNameLoc(), "a descriptor needs a shape and a type of numbers");
    return {};
  }
  return get(parser.getContext(), RankedTensorType::get(shape, element));
}

void DescriptorType::print(AsmPrinter &printer) const {
  printer << '<';
  printer.printDimensionList(getBlock().getShape());
  printer << 'x' << getBlock().getElementType() << '>';
}

ParseResult FuncOp::parse(OpAsmParser &parser, OperationState &state) {
  auto buildType = [](Builder &builder, ArrayRef<Type> inputs, ArrayRef<Type> results,
                      function_interface_impl::VariadicFlag,
                      std::string &) { return builder.getFunctionType(inputs, results); };
  return function_interface_impl::parseFunctionOp(
      parser, state, /*allowVariadic=*/false, getFunctionTypeAttrName(state.name), buildType,
      getArgAttrsAttrName(state.name), getResAttrsAttrName(state.name));
}

void FuncOp::print(OpAsmPrinter &printer) {
  function_interface_impl::printFunctionOp(printer, *this, /*isVariadic=*/false,
                                           getFunctionTypeAttrName(), getArgAttrsAttrName(),
                                           getResAttrsAttrName());
}

//===--- What may be merged or erased ---===//

void LoadOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  effects.emplace_back(MemoryEffects::Read::get());
  if (getIsVolatile())
    effects.emplace_back(MemoryEffects::Write::get());
}

void InlineAsmOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if ((*this)->getAttr("pure") != BoolAttr::get(getContext(), true))
    effects.append({MemoryEffects::Read::get(), MemoryEffects::Write::get()});
}

//===--- What the lowering relies on ---===//

static int64_t rankOf(Value block) { return cast<ShapedType>(block.getType()).getRank(); }

static LogicalResult verifyAxis(Operation *op, uint32_t axis) {
  if (axis < rankOf(op->getOperand(0)))
    return success();
  return op->emitOpError("has no axis ") << axis;
}

/// The region must be a function from `arguments` to `results`.
static LogicalResult verifyFunction(Operation *op, TypeRange arguments, TypeRange results) {
  Region &region = op->getRegion(0);
  bool matches = llvm::equal(region.getArgumentTypes(), arguments);
  for (Block &block : region)
    if (block.hasNoSuccessors())
      matches &= llvm::equal(block.getTerminator()->getOperandTypes(), results);
  if (matches)
    return success();
  return op->emitOpError("needs a region of type ")
         << FunctionType::get(op->getContext(), arguments, results);
}

static SmallVector<Type> elementsOf(TypeRange blocks, unsigned copies = 1) {
  SmallVector<Type> elements;
  for (Type block : blocks)
    elements.append(copies, getElementTypeOrSelf(block));
  return elements;
}

static LogicalResult verifyCombiner(Operation *op, uint32_t axis) {
  SmallVector<Type> elements = elementsOf(op->getOperandTypes()), both = elements;
  both.append(elements);
  return failure(failed(verifyAxis(op, axis)) || failed(verifyFunction(op, both, elements)));
}

LogicalResult ReduceOp::verifyRegions() { return verifyCombiner(*this, getAxis()); }
LogicalResult ScanOp::verifyRegions() { return verifyCombiner(*this, getAxis()); }
LogicalResult GatherOp::verify() { return verifyAxis(*this, getAxis()); }

LogicalResult MapOp::verifyRegions() {
  if (!llvm::isPowerOf2_32(getPack()))
    return emitOpError("needs a pack that is a power of two");
  return verifyFunction(*this, elementsOf(getOperandTypes(), getPack()),
                        elementsOf(getResultTypes(), getPack()));
}

LogicalResult TransOp::verify() {
  SmallVector<int64_t> order(getOrder());
  if (int64_t(order.size()) == rankOf(getSrc()) && isPermutationVector(order))
    return success();
  return emitOpError("needs an order that names each axis once");
}

static LogicalResult verifyMatrices(Operation *op) {
  int64_t rank = rankOf(op->getResult(0));
  auto fits = [&](Value block) { return rankOf(block) == rank; };
  if ((rank == 2 || rank == 3) && llvm::all_of(op->getOperands().take_front(3), fits) &&
      llvm::all_of(op->getOperands(), [&](Value v) { return fits(v) || rankOf(v) == 2; }))
    return success();
  return op->emitOpError("needs operands that all have rank 2 or all have rank 3");
}

LogicalResult DotOp::verify() {
  auto isFloat = [](Value block) { return isa<FloatType>(getElementTypeOrSelf(block)); };
  if (isFloat(getLhs()) != isFloat(getAcc()) || isFloat(getRhs()) != isFloat(getAcc()))
    return emitOpError("mixes integers and floats");
  return verifyMatrices(*this);
}

LogicalResult DotScaledOp::verify() { return verifyMatrices(*this); }

/// `count` is the number of indices or extents, and `rows` that of a gather or a scatter.
static LogicalResult verifyDescribed(Operation *op, DescriptorType descriptor, size_t count,
                                     Type block, Value rows = nullptr) {
  SmallVector<int64_t> shape(descriptor.getBlock().getShape());
  if (count != shape.size())
    return op->emitOpError("needs one index for each of its descriptor's axes");
  if (rows)
    shape.front() = cast<ShapedType>(rows.getType()).getNumElements();
  Type element = descriptor.getBlock().getElementType();
  if (element.isInteger())
    element = IntegerType::get(op->getContext(), element.getIntOrFloatBitWidth());
  if (Type wanted = RankedTensorType::get(shape, element); block != wanted)
    return op->emitOpError("has a descriptor for ") << wanted << ", not for " << block;
  return success();
}

LogicalResult MakeDescriptorOp::verify() {
  Type block = getType().getBlock().clone(getBase().getType().getPointee());
  return verifyDescribed(*this, getType(), getShape().size(), block);
}

LogicalResult DescriptorLoadOp::verify() {
  return verifyDescribed(*this, getDescriptor().getType(), getIndices().size(), getType());
}

LogicalResult DescriptorStoreOp::verify() {
  return verifyDescribed(*this, getDescriptor().getType(), getIndices().size(),
                         getValue().getType());
}

LogicalResult DescriptorReduceOp::verify() {
  return verifyDescribed(*this, getDescriptor().getType(), getIndices().size(),
                         getValue().getType());
}

LogicalResult DescriptorGatherOp::verify() {
  return verifyDescribed(*this, getDescriptor().getType(), 2, getType(), getRows());
}

LogicalResult DescriptorScatterOp::verify() {
  return verifyDescribed(*this, getDescriptor().getType(), 2, getValue().getType(), getRows());
}

LogicalResult PrintOp::verify() {
  if (getIsSigned().size() == getValues().size())
    return success();
  return emitOpError("needs one isSigned entry for each value");
}
