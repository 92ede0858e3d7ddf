#include "DescriptorAccess.h"

#include "Folds.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::trv {
namespace {

/// The pointers of one block, and the mask of those that lie inside the tensor.
class Window {
public:
  Window(Operation *access, ValueRange parts)
      : b(access->getLoc(), access), parts(parts),
        described(cast<tt::DescriptorType>(access->getOperand(0).getType()).getBlock()),
        shape(described.getShape()) {}

  Window &at(ValueRange indices) {
    for (auto [axis, first] : llvm::enumerate(indices))
      addAxis(axis, countFrom(first, shape[axis]));
    return *this;
  }

  Window &atRows(Value rows, Value column) {
    shape.front() = cast<ShapedType>(rows.getType()).getNumElements();
    addAxis(0, widen(rows));
    addAxis(1, countFrom(column, shape.back()));
    return *this;
  }

  Value load(Type type) {
    Type element = getElementTypeOrSelf(type);
    Value other = uniform(type, b.getZeroAttr(element));
    if (auto real = dyn_cast<FloatType>(element)) {
      Value nan = uniform(type, b.getFloatAttr(real, APFloat::getNaN(real.getFloatSemantics())));
      other = arith::SelectOp::create(b, parts[parts.size() - 2], nan, other);
    }
    Value loaded = tt::LoadOp::create(b, type, pointers, mask, other, false, nullptr, nullptr);
    if (!element.isF32())
      return loaded;
    auto rounding = scf::IfOp::create(
        b, parts.back(), [&](OpBuilder &, Location) { scf::YieldOp::create(b, toTf32(loaded)); },
        [&](OpBuilder &, Location) { scf::YieldOp::create(b, loaded); });
    return rounding.getResult(0);
  }

  void store(Value block) { tt::StoreOp::create(b, pointers, block, mask, nullptr, nullptr); }

  void reduce(StringRef kind, Value block) {
    Type element = described.getElementType();
    bool isExtreme = kind == "min" || kind == "max";
    StringRef prefix = isa<FloatType>(element)                    ? "f"
                       : isExtreme && element.isUnsignedInteger() ? "u"
                                                                  : "";
    tt::AtomicRMWOp::create(b, block.getType(), pointers, "release", "gpu", block, mask,
                            (prefix + kind).str());
  }

private:
  Value uniform(Type type, TypedAttr element) {
    return createUniform(b, b.getLoc(), type, element);
  }

  Value splat(Value scalar, ArrayRef<int64_t> extents) {
    return tt::SplatOp::create(b, RankedTensorType::get(extents, scalar.getType()), scalar);
  }

  Value broadcast(Value line) {
    return tt::BroadcastOp::create(b, RankedTensorType::get(shape, getElementTypeOrSelf(line)),
                                   line);
  }

  Value widen(Value index) {
    Type wide = b.getI64Type();
    if (auto block = dyn_cast<ShapedType>(index.getType()))
      wide = block.clone(wide);
    return wide == index.getType() ? index : arith::ExtSIOp::create(b, wide, index);
  }

  Value countFrom(Value first, int64_t count) {
    Value steps = tt::RangeOp::create(b, RankedTensorType::get(count, b.getI32Type()), 0, count);
    Value start = splat(widen(first), count);
    return arith::AddIOp::create(b, start, widen(steps));
  }

  void addAxis(unsigned axis, Value positions) {
    SmallVector<int64_t> line(shape.size(), 1);
    line[axis] = shape[axis];
    auto type = RankedTensorType::get(line, b.getI64Type());
    positions = tt::ReshapeOp::create(b, type, positions);
    Value extent = splat(parts[1 + axis], line),
          stride = splat(parts[1 + shape.size() + axis], line);

    if (!pointers)
      pointers = splat(parts.front(), shape);
    Value offsets = broadcast(arith::MulIOp::create(b, positions, stride));
    pointers = tt::AddPtrOp::create(b, pointers.getType(), pointers, offsets);

    Value zero = uniform(type, b.getI64IntegerAttr(0));
    Value notBefore = arith::CmpIOp::create(b, arith::CmpIPredicate::sge, positions, zero);
    Value notPast = arith::CmpIOp::create(b, arith::CmpIPredicate::slt, positions, extent);
    Value inside = broadcast(arith::AndIOp::create(b, notBefore, notPast));
    mask = mask ? arith::AndIOp::create(b, mask, inside) : inside;
  }

  /// To the nearest number with 10 bits of mantissa, or the even one. NaN and infinity stay.
  Value toTf32(Value block) {
    constexpr int32_t kDropped = 13, kExponent = 0x7F800000;
    Type type = RankedTensorType::get(shape, b.getI32Type());
    auto number = [&](int32_t value) { return uniform(type, b.getI32IntegerAttr(value)); };
    Value bits = tt::BitcastOp::create(b, type, block), exponent = number(kExponent);
    Value kept = arith::ShRUIOp::create(b, bits, number(kDropped));
    Value isOdd = arith::AndIOp::create(b, kept, number(1));
    Value half = arith::AddIOp::create(b, isOdd, number((1 << (kDropped - 1)) - 1));
    Value raised = arith::AddIOp::create(b, bits, half);
    Value rounded = arith::AndIOp::create(b, raised, number(-(1 << kDropped)));
    Value isSpecial = arith::CmpIOp::create(b, arith::CmpIPredicate::eq,
                                            arith::AndIOp::create(b, bits, exponent), exponent);
    return tt::BitcastOp::create(b, block.getType(),
                                 arith::SelectOp::create(b, isSpecial, bits, rounded));
  }

  ImplicitLocOpBuilder b;
  ValueRange parts;
  RankedTensorType described;
  SmallVector<int64_t> shape;
  Value pointers, mask;
};

} // namespace

SmallVector<Type> partTypes(tt::DescriptorType type) {
  Builder b(type.getContext());
  Type element = type.getBlock().getElementType();
  if (element.isInteger())
    element = b.getIntegerType(element.getIntOrFloatBitWidth());
  SmallVector<Type> types{tt::PointerType::get(b.getContext(), element)};
  types.append(2 * type.getBlock().getRank(), b.getI64Type());
  types.append(2, b.getI1Type());
  return types;
}

SmallVector<Value> createParts(tt::MakeDescriptorOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Value> parts{op.getBase()};
  for (Value extent : op.getShape())
    parts.push_back(arith::ExtSIOp::create(b, b.getI64Type(), extent));
  llvm::append_range(parts, op.getStrides());
  for (bool flag : {op.padsWithNan(), false})
    parts.push_back(arith::ConstantOp::create(b, b.getBoolAttr(flag)));
  return parts;
}

bool isDescriptorAccess(Operation *op) {
  return isa<tt::DescriptorLoadOp, tt::DescriptorStoreOp, tt::DescriptorReduceOp,
             tt::DescriptorGatherOp, tt::DescriptorScatterOp>(op);
}

void accessThroughPointers(Operation *access, ValueRange parts) {
  Window window(access, parts);
  llvm::TypeSwitch<Operation *>(access)
      .Case([&](tt::DescriptorLoadOp op) {
        op.replaceAllUsesWith(window.at(op.getIndices()).load(op.getType()));
      })
      .Case([&](tt::DescriptorGatherOp op) {
        op.replaceAllUsesWith(window.atRows(op.getRows(), op.getColumn()).load(op.getType()));
      })
      .Case([&](tt::DescriptorStoreOp op) { window.at(op.getIndices()).store(op.getValue()); })
      .Case([&](tt::DescriptorScatterOp op) {
        window.atRows(op.getRows(), op.getColumn()).store(op.getValue());
      })
      .Case([&](tt::DescriptorReduceOp op) {
        window.at(op.getIndices()).reduce(op.getKind(), op.getValue());
      });
  access->erase();
}

} // namespace mlir::trv
