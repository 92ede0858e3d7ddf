// Removes the float types that the target lacks: bf16, fp8 and perhaps f16.
//
// First each operation that computes with one is rewritten to widen its operands, compute in f32
// and round the result. What remains only moves such values about, so their types can then be
// changed in place to integers of the same width. Conversions toward zero, and from f64 to f16,
// are also spelled out, for every type.

#include "FloatCodec.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "triton-riscv/Math/Passes.h"

namespace mlir::trv {

#define GEN_PASS_DEF_LOWERNARROWFLOATS
#include "triton-riscv/Math/Passes.h.inc"

namespace {

/// Whether a CPU with f16 instructions has one for this operation.
bool hasHalfInstruction(Operation *op) {
  if (isa<math::MathDialect>(op->getDialect()))
    return isa<math::AbsFOp, math::CopySignOp, math::SqrtOp>(op);
  return !isa<arith::RemFOp>(op);
}

class Rewriter {
public:
  Rewriter(const FloatCodec &codec, Operation *op) : codec(codec), op(op), builder(op) {}

  /// What replaces the operation's result, or null if it can stay.
  Value rewrite() {
    if (isContraction(op))
      return rewriteDot();
    if (!isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
        isa<arith::BitcastOp, arith::ConstantOp, arith::SelectOp>(op) ||
        isContraction(op->getParentOp()))
      return nullptr;

    Expr x(builder, op->getOperand(0));
    Type result = op->getResult(0).getType();
    bool emulated = codec.isEmulated(x.type()) || codec.isEmulated(result);
    if (auto truncation = dyn_cast<arith::TruncFOp>(op)) {
      bool towardZero = truncation.getRoundingmode() == arith::RoundingMode::toward_zero;
      truncation.removeRoundingmodeAttr();
      if (!emulated && !towardZero && !(x.type().isF64() && result.isF16()))
        return nullptr;
      return codec.narrow(x, cast<FloatType>(result),
                          towardZero ? Rounding::TowardZero : Rounding::NearestEven);
    }
    if (!emulated && (!x.type().isF16() || hasHalfInstruction(op)))
      return nullptr;
    if (isa<arith::ExtFOp>(op))
      return result.isF64() ? codec.widen(x).to(result) : codec.narrow(x, cast<FloatType>(result));
    if (isa<math::AbsFOp>(op) && hasNegativeZero(result))
      return (x.bits() & llvm::maxIntN(x.width())).as(result);
    if (isa<arith::NegFOp>(op) && hasNegativeZero(result))
      return (x.bits() ^ llvm::minIntN(x.width())).as(result);
    return computeWider();
  }

private:
  /// f32 has over twice the digits of these types, so rounding twice is harmless for + - * / and
  /// sqrt. A multiply-add needs f64.
  Value computeWider() {
    Type wide = isa<math::FmaOp>(op) ? Type(builder.getF64Type()) : builder.getF32Type();
    IRMapping operands;
    for (Value operand : op->getOperands())
      if (isa<FloatType>(operand.getType()))
        operands.map(operand, codec.widen({builder, operand}).to(wide).value);
    Value result = builder.clone(*op, operands)->getResult(0);
    auto narrow = dyn_cast<FloatType>(result.getType());
    if (!narrow)
      return result;
    result.setType(wide);
    return codec.narrow({builder, result}, narrow);
  }

  Value widenBlock(Value block) {
    return builder.map(block, [&](ValueRange in) { return codec.widen({builder, in[0]}).value; });
  }

  /// Only the stock lowerings bring such a dot here: the optimiser has chosen its factors' type.
  Value rewriteDot() {
    if (!codec.isEmulated(getElementTypeOrSelf(op->getOperand(0))))
      return nullptr;
    Value lhs = widenBlock(op->getOperand(0));
    return builder.contract(lhs, widenBlock(op->getOperand(1)), op->getOperand(2));
  }

  const FloatCodec &codec;
  Operation *op;
  Builder builder;
};

void changeTypesToIntegers(ModuleOp module, const FloatCodec &codec) {
  auto storage = [](Type type) {
    return IntegerType::get(type.getContext(), type.getIntOrFloatBitWidth());
  };
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](FloatType type) -> std::optional<Type> {
    return codec.isEmulated(type) ? Type(storage(type)) : type;
  });
  replacer.addReplacement([&](FloatAttr number) -> std::optional<Attribute> {
    if (!codec.isEmulated(number.getType()))
      return number;
    return IntegerAttr::get(storage(number.getType()), number.getValue().bitcastToAPInt());
  });
  replacer.addReplacement([&](DenseFPElementsAttr numbers) -> std::optional<Attribute> {
    Type element = numbers.getElementType();
    return codec.isEmulated(element) ? numbers.bitcast(storage(element)) : numbers;
  });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  module.walk([](arith::BitcastOp cast) {
    if (cast.getType() != cast.getIn().getType())
      return;
    cast.replaceAllUsesWith(cast.getIn());
    cast.erase();
  });
}

struct LowerNarrowFloats : impl::LowerNarrowFloatsBase<LowerNarrowFloats> {
  using Base::Base;

  void runOnOperation() override {
    FloatCodec codec(half);
    getOperation().walk([&](Operation *op) {
      if (Value replacement = Rewriter(codec, op).rewrite()) {
        op->getResult(0).replaceAllUsesWith(replacement);
        op->erase();
      }
    });
    changeTypesToIntegers(getOperation(), codec);
  }
};

} // namespace
} // namespace mlir::trv
