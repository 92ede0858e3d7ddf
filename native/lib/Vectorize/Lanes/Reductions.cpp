// The operations of Lanes that make a scalar of a vector.
#include "Vectorize/Lanes/Lanes.h"

namespace mlir::trv {
namespace {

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
  // Folding changes how a sum rounds, and a row must give the same bits with or without others.
  bool rounds = isa<FloatType>(element) &&
                (kind == vector::CombiningKind::ADD || kind == vector::CombiningKind::MUL);
  unsigned together = rounds ? 1 : vectors.size();
  return !keepsNans && !element.isInteger(1) &&
         cpu.foldsHalves(registers, {isa<FloatType>(element), isFull, together});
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

} // namespace mlir::trv
