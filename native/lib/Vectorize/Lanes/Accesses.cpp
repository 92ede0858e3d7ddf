// The loads and stores of Lanes.
#include "Vectorize/Lanes/Lanes.h"

namespace mlir::trv {

Value Lanes::callAccess(StringRef intrinsic, Type result, ValueRange operands, unsigned pointer,
                        int64_t bytes) {
  Value loaded = call(intrinsic, result, operands);
  // Without this LLVM takes the address to be aligned for a whole vector.
  SmallVector<Attribute> attributes(operands.size(), b.getDictionaryAttr({}));
  attributes[pointer] = b.getDictionaryAttr(
      b.getNamedAttr(LLVM::LLVMDialect::getAlignAttrName(), b.getI64IntegerAttr(bytes)));
  cast<LLVM::CallIntrinsicOp>(*std::prev(b.getInsertionPoint()))
      .setArgAttrsAttr(b.getArrayAttr(attributes));
  return loaded;
}

/// One pointer, or one for each lane where the target has no other way to reach them.
Value Lanes::pointers(const Access &access) {
  Type pointer = LLVM::LLVMPointerType::get(b.getContext());
  if (!access.stride)
    return LLVM::IntToPtrOp::create(b, type(pointer), access.address);
  Value first = LLVM::IntToPtrOp::create(b, pointer, access.address);
  if (cpu.scalable)
    return first;
  Value step = splat(access.stride), offsets = b.mul(steps(b.getI64Type()), step);
  return LLVM::GEPOp::create(b, type(pointer), b.getI8Type(), first, offsets);
}

/// Emits the contiguous form, the general one, or both behind a test of the stride.
Values Lanes::byStride(const Access &access, int64_t bytes, Emit emit) {
  if (!access.stride || !(access.worthTesting || constantOf(access.stride)))
    return emit(false);
  return b.branch(
      b.compare(arith::CmpIPredicate::eq, access.stride, b.i64(bytes)), [&] { return emit(true); },
      [&] { return emit(false); });
}

bool Lanes::isAlternate(const Access &access, Type element) const {
  int64_t bytes = bytesOf(element);
  return cpu.takesPairs(constantOf(access.stride), bytes) &&
         width.registers * bytes * 16 <= width.bits * cpu.mostRegisters();
}

/// From the first element in use to the last, so never a byte beyond them.
Value Lanes::alternateLength() {
  return b.convert(b.sub(b.add(active, active), b.i64(1)), b.getI32Type());
}

Value Lanes::doubled(Value mask, bool both) {
  Lanes twice(b, cpu, {width.registers * 2, width.bits});
  Value bytes = LLVM::BitcastOp::create(b, twice.type(b.getI8Type()),
                                        b.convert(mask, type(b.getI16Type()), /*isSigned=*/both));
  return b.compare(arith::CmpIPredicate::ne, bytes, twice.splat(b.zero(b.getI8Type())));
}

/// A mask for twice as many lanes, which holds for the even ones that `mask` selects.
Value Lanes::evenLanes(Value mask) {
  constexpr int64_t kEvenBits = 0x55;
  Lanes both(b, cpu, {width.registers * 2, width.bits}), oneRegister(b, cpu, {1, 8});
  if (mask)
    return doubled(mask, /*both=*/false);
  Value even =
      LLVM::BitcastOp::create(b, VectorType::get(CostModel::kBitsPerScale, b.getI1Type(), true),
                              oneRegister.splat(b.integer(b.getI8Type(), kEvenBits)));
  return LLVM::vector_extract::create(b, both.type(b.getI1Type()), even, 0);
}

Value Lanes::loadAlternate(Type element, const Access &access) {
  unsigned bits = element.getIntOrFloatBitWidth();
  Lanes both(b, cpu, {width.registers * 2, width.bits});
  Value from =
      LLVM::IntToPtrOp::create(b, LLVM::LLVMPointerType::get(b.getContext()), access.address);
  Value mask = access.mask ? evenLanes(access.mask) : both.maskOrAll(nullptr);
  Value all =
      both.callAccess("vp.load", both.type(element), {from, mask, alternateLength()}, 0, bits / 8);
  Value pairs = LLVM::BitcastOp::create(b, type(b.getIntegerType(2 * bits)), all);
  Value unused = LLVM::PoisonOp::create(b, type(b.getIntegerType(bits)));
  return LLVM::BitcastOp::create(
      b, type(element), call("riscv.vnsrl", unused.getType(), {unused, pairs, b.i64(0), active}));
}

void Lanes::storeAlternate(Value values, const Access &access) {
  Type element = getElementTypeOrSelf(values);
  unsigned bits = element.getIntOrFloatBitWidth();
  Lanes both(b, cpu, {width.registers * 2, width.bits});
  Value integers = LLVM::BitcastOp::create(b, type(b.getIntegerType(bits)), values);
  Value unused = LLVM::PoisonOp::create(b, type(b.getIntegerType(2 * bits)));
  Value pairs = call("riscv.vwaddu", unused.getType(),
                     {unused, integers, b.zero(b.getIntegerType(bits)), active});
  Value even = evenLanes(access.mask);
  Value to =
      LLVM::IntToPtrOp::create(b, LLVM::LLVMPointerType::get(b.getContext()), access.address);
  callAccess("vp.store", {},
             {LLVM::BitcastOp::create(b, both.type(element), pairs), to, even, alternateLength()},
             1, bits / 8);
}

std::pair<Lanes, Access> Lanes::asElements(const Access &pairs, int64_t bytes) {
  Lanes twice(b, cpu, {width.registers, width.bits / 2});
  twice.active = b.add(active, active);
  Value mask = pairs.mask ? doubled(pairs.mask, /*both=*/true) : nullptr;
  return {twice, Access{pairs.address, b.i64(bytes), mask, false}};
}

Access Lanes::oneOfEach(const Access &pairs, int64_t offset) {
  Value address = b.add(pairs.address, pairs.stride ? b.i64(offset) : splat(b.i64(offset)));
  return {address, pairs.stride, pairs.mask, false};
}

// A vector's elements must be aligned, so a pair is never one.
Value Lanes::loadPairs(Type pair, const Access &access) {
  int64_t bytes = bytesOf(pair) / 2;
  Type element = b.getIntegerType(8 * bytes);
  if (constantOf(access.stride) == 2 * bytes) {
    auto [twice, elements] = asElements(access, bytes);
    return LLVM::BitcastOp::create(b, type(pair), twice.load(element, elements));
  }
  Value low = load(element, oneOfEach(access, 0));
  return concatenate(low, load(element, oneOfEach(access, bytes)));
}

void Lanes::storePairs(Value values, const Access &access) {
  Type pair = getElementTypeOrSelf(values);
  int64_t bytes = bytesOf(pair) / 2;
  Type element = b.getIntegerType(8 * bytes);
  if (constantOf(access.stride) == 2 * bytes) {
    auto [twice, elements] = asElements(access, bytes);
    return twice.store(LLVM::BitcastOp::create(b, twice.type(element), values), elements);
  }
  store(b.convert(values, type(element)), oneOfEach(access, 0));
  Value high = arith::ShRUIOp::create(b, values, splat(b.integer(pair, 8 * bytes)));
  store(b.convert(high, type(element)), oneOfEach(access, bytes));
}

Value Lanes::load(Type element, const Access &access) {
  if (access.paired)
    return loadPairs(element, access);
  if (element.isInteger(1))
    return b.convert(load(b.getI8Type(), access), type(element));
  if (isAlternate(access, element))
    return loadAlternate(element, access);
  VectorType result = type(element);
  int64_t bytes = bytesOf(element);
  auto emit = [&](bool contiguous) -> Values {
    Value mask = maskOrAll(access.mask);
    Value from = contiguous ? LLVM::IntToPtrOp::create(
                                  b, LLVM::LLVMPointerType::get(b.getContext()), access.address)
                            : pointers(access);
    if (cpu.scalable && access.stride && !contiguous)
      return {callAccess("experimental.vp.strided.load", result,
                         {from, access.stride, mask, explicitLength()}, 0, bytes)};
    if (cpu.scalable)
      return {callAccess(contiguous ? "vp.load" : "vp.gather", result,
                         {from, mask, explicitLength()}, 0, bytes)};
    if (!contiguous)
      return {LLVM::masked_gather::create(b, result, from, mask, ValueRange(), bytes)};
    if (access.mask)
      return {LLVM::MaskedLoadOp::create(b, result, from, mask, b.zero(result), bytes)};
    return {LLVM::LoadOp::create(b, result, from, bytes)};
  };
  return byStride(access, bytes, emit).front();
}

void Lanes::store(Value values, const Access &access) {
  if (access.paired)
    return storePairs(values, access);
  Type element = getElementTypeOrSelf(values);
  if (element.isInteger(1))
    return store(b.convert(values, type(b.getI8Type()), /*isSigned=*/false), access);
  if (isAlternate(access, element))
    return storeAlternate(values, access);
  int64_t bytes = bytesOf(element);
  byStride(access, bytes, [&](bool contiguous) {
    Value mask = maskOrAll(access.mask);
    Value to = contiguous ? LLVM::IntToPtrOp::create(b, LLVM::LLVMPointerType::get(b.getContext()),
                                                     access.address)
                          : pointers(access);
    if (cpu.scalable && access.stride && !contiguous)
      callAccess("experimental.vp.strided.store", {},
                 {values, to, access.stride, mask, explicitLength()}, 1, bytes);
    else if (cpu.scalable)
      callAccess(contiguous ? "vp.store" : "vp.scatter", {}, {values, to, mask, explicitLength()},
                 1, bytes);
    else if (!contiguous)
      LLVM::masked_scatter::create(b, values, to, mask, bytes);
    else if (access.mask)
      LLVM::MaskedStoreOp::create(b, values, to, mask, bytes);
    else
      LLVM::StoreOp::create(b, values, to, bytes);
    return Values();
  });
}

void Lanes::storeSegments(ValueRange fields, Value address) {
  auto field = cast<VectorType>(fields.front().getType());
  int64_t bytes = bytesOf(field.getElementType());
  Type group = VectorType::get(field.getDimSize(0) * bytes, b.getI8Type(), true);
  Type type = LLVM::LLVMTargetExtType::get(b.getContext(), "riscv.vector.tuple", group,
                                           unsigned(fields.size()));
  Value tuple = LLVM::PoisonOp::create(b, type);
  for (auto [place, values] : llvm::enumerate(fields))
    tuple = call("riscv.tuple.insert", type,
                 {tuple, values, b.integer(b.getI32Type(), int64_t(place))});
  Value to = LLVM::IntToPtrOp::create(b, LLVM::LLVMPointerType::get(b.getContext()), address);
  call("riscv.vsseg" + std::to_string(fields.size()), {},
       {tuple, to, active, b.i64(llvm::Log2_64(8 * bytes))});
}

} // namespace mlir::trv
