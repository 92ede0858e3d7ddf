// Replaces each scalar f32 or f64 math operation that hardware lacks: the common ones with the
// formulas of Elementary.h, the others with calls to the C library.

#include "Elementary.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "triton-riscv/Math/Passes.h"
#include "llvm/ADT/StringSwitch.h"

namespace mlir::trv {

#define GEN_PASS_DEF_EXPANDMATH
#include "triton-riscv/Math/Passes.h.inc"

namespace {

/// The powers that one correctly rounded operation gives.
std::optional<Expr> simplePower(Expr x, Expr y) {
  FloatAttr exponent;
  if (!matchPattern(y.value, m_Constant(&exponent)))
    return std::nullopt;
  if (exponent.getValueAsDouble() == 2)
    return x * x;
  if (exponent.getValueAsDouble() == -1)
    return x.like(1) / x;
  return std::nullopt;
}

std::optional<Expr> expand(StringRef name, ArrayRef<Expr> x) {
  bool single = x[0].width() == 32;
  if (name == "powf") {
    if (std::optional<Expr> simple = simplePower(x[0], x[1]))
      return simple;
    return single ? elementary::pow(x[0], x[1]) : elementary::callLibm("pow", x);
  }
  auto formula = llvm::StringSwitch<Expr (*)(Expr)>(name)
                     .Case("cos", elementary::cos)
                     .Case("cosh", elementary::cosh)
                     .Case("erf", single ? elementary::erf : nullptr)
                     .Case("exp", elementary::exp)
                     .Case("exp2", elementary::exp2)
                     .Case("expm1", elementary::expm1)
                     .Case("log", elementary::log)
                     .Case("log10", elementary::log10)
                     .Case("log1p", elementary::log1p)
                     .Case("log2", elementary::log2)
                     .Case("rsqrt", [](Expr a) { return a.like(1) / sqrt(a); })
                     .Case("sin", elementary::sin)
                     .Case("sinh", elementary::sinh)
                     .Case("tan", elementary::tan)
                     .Case("tanh", elementary::tanh)
                     .Default(nullptr);
  if (formula)
    return formula(x[0]);
  static constexpr StringLiteral inLibm[] = {"acos",  "acosh", "asin", "asinh", "atan",
                                             "atan2", "atanh", "cbrt", "erf",   "erfc"};
  if (llvm::is_contained(inLibm, name))
    return elementary::callLibm(name, x);
  return std::nullopt;
}

/// If `op` reads a negated block, moves the negation in front of it, where a formula can absorb it.
void sinkNegation(Operation *op) {
  auto element = dyn_cast<BlockArgument>(op->getOperand(0));
  auto user = dyn_cast<linalg::GenericOp>(op->getParentOp());
  if (!element || !user || element.getOwner() != user.getBody() || !element.hasOneUse())
    return;
  OpOperand *input = user.getMatchingOpOperand(element);
  auto producer = input->get().getDefiningOp<linalg::GenericOp>();
  if (!producer || producer.getNumDpsInputs() != 1 || producer.getNumResults() != 1 ||
      !producer.getIndexingMapsArray().front().isIdentity())
    return;
  auto negation = producer.getBody()->getTerminator()->getOperand(0).getDefiningOp<arith::NegFOp>();
  if (!negation || negation.getOperand() != producer.getBody()->getArgument(0))
    return;
  input->set(producer.getInputs().front());
  OpBuilder builder(op);
  op->setOperand(0, arith::NegFOp::create(builder, negation.getLoc(), element));
  if (isOpTriviallyDead(producer))
    producer.erase();
}

struct ExpandMath : impl::ExpandMathBase<ExpandMath> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (!isa_and_present<math::MathDialect>(op->getDialect()) ||
          !isa<Float32Type, Float64Type>(op->getResult(0).getType()))
        return;
      if (isa<math::ExpOp, math::Exp2Op>(op))
        sinkNegation(op);
      Builder builder(op);
      auto operands =
          llvm::map_to_vector(op->getOperands(), [&](Value v) { return Expr(builder, v); });
      if (std::optional<Expr> result = expand(op->getName().stripDialect(), operands)) {
        op->getResult(0).replaceAllUsesWith(*result);
        op->erase();
      }
    });
  }
};

} // namespace
} // namespace mlir::trv
