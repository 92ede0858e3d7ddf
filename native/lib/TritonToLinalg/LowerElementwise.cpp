#include "Lowering.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "triton-riscv/Math/Externs.h"

namespace mlir::trv {

static Type elementOf(Value source) { return getElementTypeOrSelf(lowerType(source.getType())); }

/// Every operation of arith and math is its own body.
static Values lowerArithmetic(Lowering &b, Operation *op) {
  return b.elementwise(b.operandsOf(op), [&](ValueRange in) -> Values {
    Operation *scalar = b.insert(op->cloneWithoutRegions());
    scalar->setOperands(in);
    scalar->setLoc(b.getLoc());
    scalar->setDiscardableAttrs(b.getDictionaryAttr({}));
    for (Value result : scalar->getResults())
      result.setType(elementOf(result));
    if (b.fuseMultiplyAdd && isa<arith::MulFOp, arith::AddFOp, arith::SubFOp>(op) &&
        isa<Float32Type, Float64Type>(in[0].getType()))
      scalar->setAttr(
          cast<arith::ArithFastMathInterface>(op).getFastMathAttrName(),
          arith::FastMathFlagsAttr::get(b.getContext(), arith::FastMathFlags::contract));
    return scalar->getResults();
  });
}

static Value lower(Lowering &b, arith::ConstantOp op) {
  auto block = dyn_cast<DenseElementsAttr>(op.getValue());
  if (!block)
    return b.constant(op.getValue());
  auto elements = block.getValues<TypedAttr>();
  if (block.isSplat())
    return b.splat(b.constant(elements[0]), shapeOf(op));
  auto choose = [&](ValueRange) {
    Value position = b.position(0), chosen = b.constant(elements[0]);
    for (int64_t i = 1; i < block.size(); ++i) {
      Value here = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, position,
                                         b.integer(b.getI32Type(), i));
      chosen = arith::SelectOp::create(b, here, b.constant(elements[i]), chosen);
    }
    return Values{chosen};
  };
  return b.reshape(b.generic(block.size(), {}, choose).front(), shapeOf(op));
}

/// Triton starts some loop-carried values as poison. Zero is one of the things that may mean.
static Value lower(Lowering &b, ub::PoisonOp op) {
  Value zero = b.zero(elementOf(op));
  return isa<ShapedType>(op.getType()) ? b.splat(zero, shapeOf(op)) : zero;
}

static Value lower(Lowering &b, tt::PtrToIntOp op) {
  return translateAddresses(b, b[op.getSrc()], AddressSpace::Host);
}

static Value lower(Lowering &b, tt::IntToPtrOp op) {
  Value addresses = b[op.getSrc()];
  if (!elementOf(op.getSrc()).isInteger(64))
    addresses = b.map(addresses, [&](ValueRange in) {
      return b.convert(in[0], b.getI64Type(), /*isSigned=*/false);
    });
  return translateAddresses(b, addresses, AddressSpace::Board);
}

static Value lower(Lowering &b, tt::BitcastOp op) {
  if (elementOf(op.getSrc()) == elementOf(op))
    return b[op.getSrc()];
  return b.map(b[op.getSrc()], [&](ValueRange in) { return b.bitcast(in[0], elementOf(op)); });
}

static Value lower(Lowering &b, tt::FpToFpOp op) {
  return b.map(b[op.getSrc()], [&](ValueRange in) {
    Value converted = b.convert(in[0], elementOf(op));
    auto narrowing = converted.getDefiningOp<arith::TruncFOp>();
    if (narrowing && converted != in[0] && op.getRounding() == "rtz")
      narrowing.setRoundingmode(arith::RoundingMode::toward_zero);
    return converted;
  });
}

static Value lower(Lowering &b, tt::AddPtrOp op) {
  Type pointee = lowerType(cast<tt::PointerType>(getElementTypeOrSelf(op.getType())).getPointee());
  int64_t size = llvm::divideCeil(pointee.getIntOrFloatBitWidth(), 8);
  return b.map(b.operandsOf(op), [&](ValueRange in) -> Value {
    Value offset = b.convert(in[1], b.getI64Type());
    if (size > 1)
      offset = arith::MulIOp::create(b, offset, b.integer(b.getI64Type(), size));
    return arith::AddIOp::create(b, in[0], offset);
  });
}

static Value lower(Lowering &b, tt::ClampOp op) {
  return b.map(b.operandsOf(op), [&](ValueRange in) -> Value {
    if (op.getPropagateNan() == "all")
      return arith::MinimumFOp::create(b, arith::MaximumFOp::create(b, in[0], in[1]), in[2]);
    return arith::MinNumFOp::create(b, arith::MaxNumFOp::create(b, in[0], in[1]), in[2]);
  });
}

static Value lower(Lowering &b, tt::PreciseSqrtOp op) {
  return b.map(b[op.getSrc()],
               [&](ValueRange in) -> Value { return math::SqrtOp::create(b, in[0]); });
}

static Value lowerDivision(Lowering &b, Operation *op) {
  return b.map(b.operandsOf(op),
               [&](ValueRange in) -> Value { return arith::DivFOp::create(b, in[0], in[1]); });
}

static Value lower(Lowering &b, tt::MulHighOp op) {
  return b.map(b.operandsOf(op), [&](ValueRange in) -> Value {
    return arith::MulUIExtendedOp::create(b, in[0], in[1]).getHigh();
  });
}

static Values lower(Lowering &b, tt::ExternOp op) {
  auto body = [&](ValueRange in) {
    if (Value result = buildExternCall(b, b.getLoc(), op.getSymbol(), elementOf(op), in))
      return Values{result};
    b.refuse() << "unknown extern function '" << op.getSymbol() << "' of type "
               << b.getFunctionType(in.getTypes(), elementOf(op))
               << "; only those of libdevice are available";
    return Values{b.zero(elementOf(op))};
  };
  if (!isa<ShapedType>(op.getType()))
    return b.elementwise(b.operandsOf(op), body);
  Values operands = b.operandsOf(op);
  return b.generic(shapeOf(op), SmallVector<Lowering::Input>(operands.begin(), operands.end()),
                   body);
}

static Values lower(Lowering &b, tt::InlineAsmOp) {
  b.refuse() << "inline assembly is written for another processor and cannot be compiled; "
                "express it with triton.language instead";
  return {};
}

/// With a pack, one call takes that many neighbours of each input and gives as many of each result.
static Values lower(Lowering &b, tt::MapOp op) {
  auto body = [&](ValueRange in) { return b.lowerBody(op.getFunction().front(), in); };
  int64_t pack = op.getPack();
  if (pack == 1)
    return b.elementwise(b.operandsOf(op), body, isMemoryEffectFree(op));

  ArrayRef<int64_t> shape = shapeOf(op.getSrcs().front());
  int64_t count = ShapedType::getNumElements(shape);
  AffineExpr position = b.getAffineDimExpr(0);
  SmallVector<Lowering::Input> inputs;
  for (Value operand : b.operandsOf(op)) {
    Value flat = b.reshape(operand, count);
    for (int64_t i = 0; i < pack; ++i)
      inputs.emplace_back(flat,
                          count > pack ? position * pack + i : b.getAffineConstantExpr(i % count));
  }
  Values parts = b.generic(llvm::divideCeil(count, pack), inputs, body, isMemoryEffectFree(op));

  auto interleave = [&](ValueRange in) {
    Value slot = arith::AndIOp::create(b, b.position(0), b.integer(b.getI32Type(), pack - 1));
    Value chosen = in[0];
    for (int64_t i = 1; i < pack; ++i) {
      Value here =
          arith::CmpIOp::create(b, arith::CmpIPredicate::eq, slot, b.integer(b.getI32Type(), i));
      chosen = arith::SelectOp::create(b, here, in[i], chosen);
    }
    return Values{chosen};
  };
  Values results;
  for (size_t first = 0; first < parts.size(); first += pack) {
    inputs.clear();
    for (Value part : ArrayRef(parts).slice(first, pack))
      inputs.emplace_back(part, position.floorDiv(pack));
    results.push_back(b.reshape(b.generic(count, inputs, interleave).front(), shape));
  }
  return results;
}

std::optional<Values> lowerElementwise(Lowering &b, Operation *op) {
  if (isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
      op->hasTrait<OpTrait::Scalarizable>())
    return lowerArithmetic(b, op);
  if (isa<tt::PreciseDivOp, tt::ApproxDivOp>(op))
    return Values{lowerDivision(b, op)};
  return dispatch<arith::ConstantOp, ub::PoisonOp, tt::PtrToIntOp, tt::IntToPtrOp, tt::BitcastOp,
                  tt::FpToFpOp, tt::AddPtrOp, tt::ClampOp, tt::PreciseSqrtOp, tt::MulHighOp,
                  tt::ExternOp, tt::InlineAsmOp, tt::MapOp>(
      op, [&](auto typed) { return lower(b, typed); });
}

} // namespace mlir::trv
