#include "Vectorize/Lanes/Lanes.h"

namespace mlir::trv {
namespace {

/// Operands of LLVM's RVV intrinsics.
constexpr int64_t kDynamicRounding = 7, kFixedPointToEven = 1, kKeepTail = 2, kIgnoreTail = 3,
                  kAllLanes = -1;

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
