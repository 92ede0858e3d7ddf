#include "Expr.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "triton-riscv/Dialect/Trv/Ops.h"

namespace mlir::trv {

Expr Expr::like(Operand operand) const {
  if (operand.value)
    return {*builder, operand.value};
  return {*builder, isFloat() ? builder->constant(builder->getFloatAttr(type(), operand.real))
                              : builder->integer(type(), operand.integer)};
}

Expr Expr::to(Type target) const {
  if (target == type())
    return *this;
  bool wider = target.getIntOrFloatBitWidth() > width();
  if (isFloat() && isa<FloatType>(target))
    return wider ? make<arith::ExtFOp>(target, value) : make<arith::TruncFOp>(target, value);
  if (isFloat())
    return make<arith::FPToSIOp>(target, value);
  if (isa<FloatType>(target))
    return make<arith::SIToFPOp>(target, value);
  return {*builder, builder->convert(value, target)};
}

Expr Expr::unsignedTo(Type target) const {
  if (isFloat())
    return make<arith::FPToUIOp>(target, value);
  if (isa<FloatType>(target))
    return make<arith::UIToFPOp>(target, value);
  return {*builder, builder->convert(value, target, /*isSigned=*/false)};
}

template <typename Op>
static Expr binary(Expr a, Operand b) {
  return a.make<Op>(a.value, a.like(b).value);
}

template <typename FloatOp, typename IntegerOp>
static Expr binary(Expr a, Operand b) {
  return a.isFloat() ? binary<FloatOp>(a, b) : binary<IntegerOp>(a, b);
}

Expr operator+(Expr a, Operand b) { return binary<arith::AddFOp, arith::AddIOp>(a, b); }
Expr operator-(Expr a, Operand b) { return binary<arith::SubFOp, arith::SubIOp>(a, b); }
Expr operator*(Expr a, Operand b) { return binary<arith::MulFOp, arith::MulIOp>(a, b); }
Expr operator/(Expr a, Operand b) { return binary<arith::DivFOp, arith::DivSIOp>(a, b); }
Expr operator&(Expr a, Operand b) { return binary<arith::AndIOp>(a, b); }
Expr operator|(Expr a, Operand b) { return binary<arith::OrIOp>(a, b); }
Expr operator^(Expr a, Operand b) { return binary<arith::XOrIOp>(a, b); }
Expr operator<<(Expr a, Operand b) { return binary<arith::ShLIOp>(a, b); }
Expr operator>>(Expr a, Operand b) { return binary<arith::ShRSIOp>(a, b); }
Expr operator-(Expr a) { return a.isFloat() ? a.apply<arith::NegFOp>() : a.like(0) - a; }
Expr shiftRightUnsigned(Expr a, Operand b) { return binary<arith::ShRUIOp>(a, b); }

using Real = arith::CmpFPredicate;
using Integer = arith::CmpIPredicate;

static Expr compare(Real real, Integer integer, Expr a, Operand b) {
  return a.isFloat() ? a.make<arith::CmpFOp>(real, a.value, a.like(b).value)
                     : a.make<arith::CmpIOp>(integer, a.value, a.like(b).value);
}

Expr operator==(Expr a, Operand b) { return compare(Real::OEQ, Integer::eq, a, b); }
Expr operator!=(Expr a, Operand b) { return compare(Real::UNE, Integer::ne, a, b); }
Expr operator<(Expr a, Operand b) { return compare(Real::OLT, Integer::slt, a, b); }
Expr operator<=(Expr a, Operand b) { return compare(Real::OLE, Integer::sle, a, b); }
Expr operator>(Expr a, Operand b) { return compare(Real::OGT, Integer::sgt, a, b); }
Expr operator>=(Expr a, Operand b) { return compare(Real::OGE, Integer::sge, a, b); }
Expr belowUnsigned(Expr a, Operand b) {
  return a.make<arith::CmpIOp>(Integer::ult, a.value, a.like(b).value);
}
Expr isNan(Expr a) { return a != a; }

static Real invert(Real predicate) {
  constexpr std::pair<Real, Real> opposites[] = {{Real::OEQ, Real::UNE}, {Real::OGT, Real::ULE},
                                                 {Real::OGE, Real::ULT}, {Real::OLT, Real::UGE},
                                                 {Real::OLE, Real::UGT}, {Real::ONE, Real::UEQ},
                                                 {Real::ORD, Real::UNO}};
  for (auto [ordered, unordered] : opposites)
    if (predicate == ordered || predicate == unordered)
      return predicate == ordered ? unordered : ordered;
  return predicate == Real::AlwaysTrue ? Real::AlwaysFalse : Real::AlwaysTrue;
}

Expr operator!(Expr condition) {
  if (auto real = condition.value.getDefiningOp<arith::CmpFOp>())
    return condition.make<arith::CmpFOp>(invert(real.getPredicate()), real.getLhs(), real.getRhs());
  if (auto integer = condition.value.getDefiningOp<arith::CmpIOp>())
    return condition.make<arith::CmpIOp>(arith::invertPredicate(integer.getPredicate()),
                                         integer.getLhs(), integer.getRhs());
  return condition ^ 1;
}

Expr select(Expr condition, Expr yes, Operand no) {
  return yes.make<arith::SelectOp>(condition.value, yes.value, yes.like(no).value);
}
Expr select(Expr condition, double yes, Expr no) {
  return select(condition, no.isFloat() ? no.like(yes) : no.like(int64_t(yes)), no);
}
Expr min(Expr a, Operand b) { return binary<arith::MinNumFOp, arith::MinSIOp>(a, b); }
Expr max(Expr a, Operand b) { return binary<arith::MaxNumFOp, arith::MaxSIOp>(a, b); }
Expr abs(Expr a) { return a.isFloat() ? a.apply<math::AbsFOp>() : a.apply<math::AbsIOp>(); }
Expr sqrt(Expr a) { return a.apply<math::SqrtOp>(); }
Expr copySign(Expr magnitude, Expr sign) { return binary<math::CopySignOp>(magnitude, sign); }
Expr fma(Expr a, Operand b, Operand c) {
  return a.make<math::FmaOp>(a.value, a.like(b).value, a.like(c).value);
}

static LLVM::LLVMFuncOp declarePure(ModuleOp module, StringRef name, Type result,
                                    ValueRange arguments) {
  if (auto existing = dyn_cast_if_present<LLVM::LLVMFuncOp>(findCFunction(module, name)))
    return existing;
  auto builder = OpBuilder::atBlockBegin(module.getBody());
  auto type = LLVM::LLVMFunctionType::get(result, llvm::to_vector(arguments.getTypes()));
  auto function = LLVM::LLVMFuncOp::create(builder, module.getLoc(), name, type);
  // LLVM 21 has three kinds of memory and later releases have more; this form fills them all.
  function.setMemoryEffectsAttr(LLVM::MemoryEffectsAttr::get(
      module.getContext(),
      SmallVector<LLVM::ModRefInfo>(LLVM_VERSION_MAJOR < 22 ? 3 : 6, LLVM::ModRefInfo::NoModRef)));
  function.setNoUnwind(true);
  function.setWillReturn(true);
  // The RISC-V ABI has the caller extend an int to the width of its register.
  for (auto [index, argument] : llvm::enumerate(arguments))
    if (argument.getType().isInteger(32))
      function.setArgAttr(index, LLVM::LLVMDialect::getSExtAttrName(), builder.getUnitAttr());
  return function;
}

Expr callLibrary(StringRef name, Type result, ArrayRef<Expr> arguments) {
  Builder &builder = *arguments.front().builder;
  SmallVector<Value> values(arguments.begin(), arguments.end());
  auto module = builder.getBlock()->getParentOp()->getParentOfType<ModuleOp>();
  LLVM::LLVMFuncOp function = declarePure(module, name, result, values);
  return {builder, LLVM::CallOp::create(builder, builder.getLoc(), function, values).getResult()};
}

} // namespace mlir::trv
