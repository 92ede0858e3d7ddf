#include "Vectorize/Lanes.h"

namespace mlir::trv {
namespace {

/// Operands of LLVM's RVV intrinsics.
constexpr int64_t kDynamicRounding = 7, kFixedPointToEven = 1, kKeepTail = 2, kIgnoreTail = 3,
                  kAllLanes = -1;

StringRef reductionName(vector::CombiningKind kind, bool isFloat) {
  using Kind = vector::CombiningKind;
  switch (kind) {
  case Kind::ADD:
    return isFloat ? "fadd" : "add";
  case Kind::MUL:
    return isFloat ? "fmul" : "mul";
  case Kind::MINUI:
    return "umin";
  case Kind::MINSI:
    return "smin";
  case Kind::MINNUMF:
    return "fmin";
  case Kind::MAXUI:
    return "umax";
  case Kind::MAXSI:
    return "smax";
  case Kind::MAXNUMF:
    return "fmax";
  case Kind::MINIMUMF:
    return "fminimum";
  case Kind::MAXIMUMF:
    return "fmaximum";
  default:
    return stringifyCombiningKind(kind);
  }
}

/// The opposite of a comparison that RVV lacks: an unordered one, or `>=` with a scalar. Else null.
Value oppositeOf(Builder &b, Value mask) {
  if (auto compare = mask.getDefiningOp<arith::CmpIOp>();
      compare && compare.getPredicate() == arith::CmpIPredicate::uge)
    return b.compare(arith::CmpIPredicate::ult, compare.getLhs(), compare.getRhs());
  using P = arith::CmpFPredicate;
  auto compare = mask.getDefiningOp<arith::CmpFOp>();
  if (!compare || compare.getPredicate() < P::UGT || compare.getPredicate() > P::ULE)
    return nullptr;
  constexpr P opposites[] = {P::OLE, P::OLT, P::OGE, P::OGT};
  P opposite = opposites[int(compare.getPredicate()) - int(P::UGT)];
  return arith::CmpFOp::create(b, opposite, compare.getLhs(), compare.getRhs());
}

} // namespace

Value plainMultiplyAdd(Builder &b, Value lhs, Value rhs, Value addend) {
  lhs = b.convert(lhs, addend.getType());
  rhs = b.convert(rhs, addend.getType());
  if (isa<FloatType>(getElementTypeOrSelf(addend)))
    return LLVM::FMulAddOp::create(b, lhs, rhs, addend);
  return b.add(addend, b.mul(lhs, rhs));
}

Lanes::Lanes(Builder &b, const CostModel &cpu, Width width) : b(b), cpu(cpu), width(width) {
  if (!cpu.scalable)
    active = b.i64(cpu.tunedLanes(width));
}

VectorType Lanes::type(Type element) const {
  if (cpu.scalable)
    return VectorType::get(width.registers * CostModel::kBitsPerScale / width.bits, element, true);
  return VectorType::get(cpu.tunedLanes(width), element);
}

Value Lanes::call(StringRef intrinsic, Type result, ValueRange operands) {
  StringAttr name = b.getStringAttr("llvm." + intrinsic);
  if (result)
    return LLVM::CallIntrinsicOp::create(b, result, name, operands).getResult(0);
  LLVM::CallIntrinsicOp::create(b, name, operands);
  return nullptr;
}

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

Value Lanes::take(Value remaining) {
  Value sew = b.i64(llvm::Log2_32(width.bits / 8)), lmul = b.i64(llvm::Log2_32(width.registers));
  full = !remaining;
  return active = full ? call("riscv.vsetvlimax", b.getI64Type(), {sew, lmul})
                       : call("riscv.vsetvli", b.getI64Type(), {remaining, sew, lmul});
}

Value Lanes::takeAll() { return take(nullptr); }

Value Lanes::explicitLength() { return b.convert(active, b.getI32Type()); }

Value Lanes::splat(Value scalar) {
  if (seldom && cpu.scalable && isa<Float32Type, Float64Type>(scalar.getType())) {
    Value unused = LLVM::PoisonOp::create(b, type(scalar.getType()));
    return call("riscv.vfmv.v.f", unused.getType(), {unused, scalar, active});
  }
  return b.createOrFold<vector::BroadcastOp>(type(scalar.getType()), scalar);
}

Value Lanes::steps(Type element) {
  if (!seldom || !cpu.scalable)
    return LLVM::StepVectorOp::create(b, type(element));
  Value unused = LLVM::PoisonOp::create(b, type(element));
  return call("riscv.vid", unused.getType(), {unused, active});
}

Value Lanes::maskOrAll(Value mask) { return mask ? mask : splat(b.boolean(true)); }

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

Value Lanes::first(Value mask) { return call("riscv.vfirst", b.getI64Type(), {mask, active}); }

Value Lanes::any(Value mask) {
  if (!cpu.scalable)
    return vector::ReductionOp::create(b, vector::CombiningKind::OR, mask);
  if (Value clear = oppositeOf(b, mask)) {
    Value count = call("riscv.vcpop", b.getI64Type(), {clear, active});
    return b.compare(arith::CmpIPredicate::ne, count, active);
  }
  Value lane = first(mask);
  return b.compare(arith::CmpIPredicate::sge, lane, b.i64(0));
}

bool Lanes::folds(vector::CombiningKind kind, ValueRange vectors, bool isFull) const {
  Type element = getElementTypeOrSelf(vectors.front());
  // Element by element, keeping a NaN takes five instructions.
  bool keepsNans =
      kind == vector::CombiningKind::MINIMUMF || kind == vector::CombiningKind::MAXIMUMF;
  unsigned registers = width.registers * element.getIntOrFloatBitWidth() / width.bits;
  return !keepsNans && !element.isInteger(1) &&
         cpu.foldsHalves(registers, {isa<FloatType>(element), isFull, unsigned(vectors.size())});
}

std::array<std::pair<Lanes, Value>, 2> Lanes::halves(Value values) {
  Lanes low(b, cpu, {width.registers / 2, width.bits});
  Value most = low.takeAll();
  Lanes high = low;
  if (!full) {
    low.active = b.minimum(active, most, /*isSigned=*/false);
    high.active = b.sub(active, low.active);
    low.full = high.full = false;
  }
  VectorType half = low.type(getElementTypeOrSelf(values));
  return {std::pair<Lanes, Value>{low, LLVM::vector_extract::create(b, half, values, 0)},
          {high, LLVM::vector_extract::create(b, half, values, half.getDimSize(0))}};
}

Value Lanes::reduce(vector::CombiningKind kind, Value values, Value scalar, bool whole) {
  bool isFloat = isa<FloatType>(scalar.getType());
  if (whole && folds(kind, values, /*isFull=*/true)) {
    Lanes all = *this;
    all.takeAll();
    auto [low, high] = all.halves(values);
    Value folded = vector::makeArithReduction(b, b.getLoc(), kind, low.second, high.second);
    return low.first.reduce(kind, folded, scalar, whole);
  }
  if (whole || !cpu.scalable)
    return vector::ReductionOp::create(b, kind, values, scalar,
                                       isFloat ? arith::FastMathFlags::reassoc
                                               : arith::FastMathFlags::none);
  if (!isFloat || kind != vector::CombiningKind::ADD)
    return reduceFrom(kind, values, scalar)[0];
  // LLVM would carry a running sum in a whole group of registers, and copy them all to start it.
  Value nothing = arith::ConstantOp::create(b, b.getFloatAttr(scalar.getType(), -0.0));
  return arith::AddFOp::create(b, scalar, reduceFrom(kind, values, nothing)[0]);
}

Values Lanes::reduceFrom(vector::CombiningKind kind, ValueRange vectors, ValueRange starts) {
  Values results;
  if (folds(kind, vectors, full)) {
    for (Value values : vectors) {
      auto [low, high] = halves(values);
      Value folded = vector::makeArithReduction(b, b.getLoc(), kind, low.second, high.second);
      results.push_back(high.first.update(folded, low.second));
    }
    return halves(vectors.front())[0].first.reduceFrom(kind, results, starts);
  }
  for (auto [values, start] : llvm::zip_equal(vectors, starts)) {
    bool isFloat = isa<FloatType>(start.getType());
    Value all = maskOrAll(nullptr);
    Value result = call(("vp.reduce." + reductionName(kind, isFloat)).str(), start.getType(),
                        {start, values, all, explicitLength()});
    if (isFloat)
      result.getDefiningOp<LLVM::CallIntrinsicOp>().setFastmathFlags(LLVM::FastmathFlags::reassoc);
    results.push_back(result);
  }
  return results;
}

Values Lanes::reduceOnce(vector::CombiningKind kind, ValueRange vectors, ValueRange scalars) {
  Type sum = scalars.front().getType();
  Values results;
  if (!cpu.scalable) {
    for (auto [values, scalar] : llvm::zip_equal(vectors, scalars))
      results.push_back(reduce(kind, b.convert(values, type(sum)), scalar, /*whole=*/true));
    return results;
  }
  if (getElementTypeOrSelf(vectors.front()) == sum)
    return reduceFrom(kind, vectors, scalars);
  Value unused = LLVM::PoisonOp::create(
      b, VectorType::get(CostModel::kBitsPerScale / sum.getIntOrFloatBitWidth(), sum, true));
  for (Value scalar : scalars)
    results.push_back(call("riscv.vmv.s.x", unused.getType(), {unused, scalar, active}));
  // Their sum may not fit their type, so each half is reduced. An empty one leaves the result
  // alone.
  bool byHalves = folds(kind, vectors, full);
  for (int half : llvm::seq(byHalves ? 2 : 1))
    for (auto [values, result] : llvm::zip_equal(vectors, results)) {
      auto [lanes, part] = byHalves ? halves(values)[half] : std::pair(*this, values);
      result = call("riscv.vwredsum", unused.getType(),
                    {byHalves ? result : unused, part, result, lanes.active});
    }
  for (Value &result : results)
    result = call("riscv.vmv.x.s", sum, result);
  return results;
}

Value Lanes::slideUp(Value values, int64_t distance, Value below) {
  Type element = getElementTypeOrSelf(values);
  if (!cpu.scalable) {
    auto from = [&](int64_t lane) { return int32_t(std::max<int64_t>(lane - distance, 0)); };
    return LLVM::ShuffleVectorOp::create(
        b, values, values, llvm::map_to_vector(llvm::seq(cpu.tunedLanes(width)), from));
  }
  if (element.isInteger(1))
    return b.convert(slideUp(b.convert(values, type(b.getI8Type())), distance), type(element));
  // LLVM runs the arithmetic between slides on all lanes, and a change of length costs as much.
  if (!below)
    below = LLVM::PoisonOp::create(b, values.getType());
  return call("riscv.vslideup", values.getType(),
              {below, values, b.i64(distance), b.i64(kAllLanes), b.i64(kIgnoreTail)});
}

Value Lanes::last(Value values) {
  return LLVM::ExtractElementOp::create(b, values, b.sub(active, b.i64(1)));
}

Value Lanes::update(Value next, Value previous) {
  if (!cpu.scalable || full)
    return next;
  Value all = maskOrAll(nullptr);
  return call("vp.merge", next.getType(), {all, next, previous, explicitLength()});
}

// Written as plain arithmetic, LLVM would run these at the full vector length, and overwrite a
// factor instead of the accumulator.
Value Lanes::multiplyAdd(Value lhs, Value rhs, Value addend, bool keep) {
  if (!cpu.scalable)
    return plainMultiplyAdd(b, isa<VectorType>(lhs.getType()) ? lhs : splat(lhs), rhs, addend);
  bool isFloat = isa<FloatType>(getElementTypeOrSelf(addend));
  bool widens = rhs.getType() != addend.getType();
  bool isBfloat = getElementTypeOrSelf(rhs).isBF16();
  std::string name = std::string("riscv.v") + (isFloat ? "f" : "") + (widens ? "w" : "");
  SmallVector<Value> operands{addend, lhs, rhs};
  // The first term of a sum needs no register of zeros to overwrite.
  bool isFirst =
      !keep && !isBfloat &&
      (isFloat ? matchPattern(addend, m_NegZeroFloat()) : matchPattern(addend, m_Zero()));
  if (isFirst)
    operands = {LLVM::PoisonOp::create(b, addend.getType()), rhs, lhs};
  if (isFloat)
    operands.push_back(b.i64(kDynamicRounding));
  operands.push_back(active);
  if (!isFirst)
    operands.push_back(b.i64(keep && !full ? kKeepTail : kIgnoreTail));
  return call(name + (isFirst    ? "mul"
                      : isBfloat ? "maccbf16"
                                 : "macc"),
              addend.getType(), operands);
}

Value Lanes::exactly(OperationName operation, Value lhs, Value rhs) {
  StringRef verb = operation.stripDialect().drop_back();
  Value unused = LLVM::PoisonOp::create(b, lhs.getType());
  return call(("riscv.vf" + verb).str(), lhs.getType(),
              {unused, lhs, rhs, b.i64(kDynamicRounding), active});
}

Value Lanes::bound(OperationName operation, Value values, Value scalar) {
  Value unused = LLVM::PoisonOp::create(b, values.getType());
  return call(("riscv.vf" + operation.stripDialect().take_front(3)).str(), values.getType(),
              {unused, values, scalar, active});
}

Value Lanes::trim(Value values) {
  if (!cpu.scalable || full ||
      !isa_and_nonnull<arith::ArithDialect, math::MathDialect>(
          values.getDefiningOp() ? values.getDefiningOp()->getDialect() : nullptr) ||
      getElementTypeOrSelf(values).isInteger(1))
    return values;
  Value unused = LLVM::PoisonOp::create(b, values.getType());
  return call("riscv.vmv.v.v", values.getType(), {unused, values, active});
}

Value Lanes::multiplyHigh(Value lhs, Value rhs, bool isSigned) {
  Value unused = LLVM::PoisonOp::create(b, lhs.getType());
  return call(isSigned ? "riscv.vmulh" : "riscv.vmulhu", lhs.getType(), {unused, lhs, rhs, active});
}

Value Lanes::roundedHighHalf(Value values) {
  unsigned half = getElementTypeOrSelf(values).getIntOrFloatBitWidth() / 2;
  Value unused = LLVM::PoisonOp::create(b, type(b.getIntegerType(half)));
  return call("riscv.vnclipu", unused.getType(),
              {unused, values, b.i64(half), b.i64(kFixedPointToEven), active});
}

Value Lanes::extend(Value values, bool isSigned) {
  Type narrow = getElementTypeOrSelf(values);
  if (narrow.isF16()) {
    Value unused = LLVM::PoisonOp::create(b, type(b.getF32Type()));
    Value nothing = b.constant(b.getFloatAttr(narrow, -0.0));
    return call("riscv.vfwadd", unused.getType(),
                {unused, values, nothing, b.i64(kDynamicRounding), active});
  }
  Value unused = LLVM::PoisonOp::create(b, type(b.getIntegerType(16 * bytesOf(narrow))));
  return call(isSigned ? "riscv.vwadd" : "riscv.vwaddu", unused.getType(),
              {unused, values, b.zero(narrow), active});
}

Value Lanes::raise(Value values) {
  // The factor 2^16 would not fit an operand.
  Value unused = LLVM::PoisonOp::create(b, type(b.getI32Type()));
  Value half = call("riscv.vwmulu", unused.getType(),
                    {unused, values, b.integer(b.getI16Type(), INT16_MIN), active});
  return call("riscv.vadd", unused.getType(), {unused, half, half, active});
}

Value Lanes::concatenate(Value low, Value high) {
  Type half = getElementTypeOrSelf(low), whole = b.getIntegerType(16 * bytesOf(half));
  if (!cpu.scalable) {
    auto extended = [&](Value part) { return b.convert(part, type(whole), /*isSigned=*/false); };
    Value raised =
        arith::ShLIOp::create(b, extended(high), splat(b.integer(whole, 8 * bytesOf(half))));
    return b.bitOr(extended(low), raised);
  }
  // low + high + high * (2^n - 1), on both vector units. Only one extends and shifts.
  Value unused = LLVM::PoisonOp::create(b, type(whole));
  Value sum = call("riscv.vwaddu", unused.getType(), {unused, low, high, active});
  return call("riscv.vwmaccu", sum.getType(),
              {sum, b.integer(half, -1), high, active, b.i64(kIgnoreTail)});
}

Value Lanes::choose(Value mask, Value ifSet, Value ifClear) {
  Value unused = LLVM::PoisonOp::create(b, ifSet.getType());
  return call("riscv.vmerge", ifSet.getType(), {unused, ifClear, ifSet, mask, active});
}

Value Lanes::nearestInteger(Value values, Type integer) {
  bool narrows = integer.getIntOrFloatBitWidth() <= 16;
  Value unused = LLVM::PoisonOp::create(b, type(b.getIntegerType(narrows ? 16 : 32)));
  Value rounded = call(narrows ? "riscv.vfncvt.x.f.w" : "riscv.vfcvt.x.f.v", unused.getType(),
                       {unused, values, b.i64(kDynamicRounding), active});
  return b.convert(rounded, type(integer));
}

Value Lanes::estimateReciprocal(Value values) {
  Value unused = LLVM::PoisonOp::create(b, values.getType());
  return call("riscv.vfrec7", unused.getType(), {unused, values, b.i64(kDynamicRounding), active});
}

} // namespace mlir::trv
