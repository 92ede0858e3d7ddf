#include "Analysis/BlockOffsets.h"

#include "Analysis/IndexMaps.h"

namespace mlir::trv {
namespace {

constexpr unsigned kAllBits = 64;

/// A block's element at some indices, or a scalar in the body of a generic that is at those. Any
/// other scalar has no indices.
struct Element {
  Value value;
  AffineMap indices;

  Operation *op() const { return isBlock(value.getType()) ? nullptr : value.getDefiningOp(); }
  bool operator==(const Element &other) const {
    return value == other.value && indices == other.indices;
  }
};

struct LowBits {
  /// Those that are 0, and those that are the same in the elements compared.
  unsigned zeros, common;
};

class Tracer {
public:
  explicit Tracer(Value block, ArrayRef<unsigned> axes = {}) : shape(shapeOf(block)), axes(axes) {}

  Element elementOf(Value block) { return source({block, ownIndices(block.getContext(), shape)}); }

  std::optional<int64_t> difference(Element a, Element b) {
    if (a == b)
      return 0;
    if (!spend())
      return std::nullopt;
    std::optional<int64_t> left = smallConstant(a), right = smallConstant(b);
    if (left && right)
      return *left - *right;
    if (std::optional<int64_t> both = ofLikeOperations(a, b))
      return both;
    if (std::optional<int64_t> more = withoutConstant(a, b))
      return more;
    if (std::optional<int64_t> less = withoutConstant(b, a))
      return -*less;
    return std::nullopt;
  }

  LowBits lowBits(Element element) {
    LowBits bits = ofOperation(element);
    bits = {std::min(bits.zeros, kAllBits), std::min(bits.common, kAllBits)};
    auto isRead = [&](unsigned axis) { return element.indices.isFunctionOfDim(axis); };
    if (!element.indices || llvm::none_of(axes, isRead))
      bits.common = kAllBits;
    return bits;
  }

private:
  /// Looks through fills, pure generics and their arguments.
  Element source(Element element) {
    auto [value, indices] = element;
    if (auto fill = value.getDefiningOp<linalg::FillOp>())
      return {fill.value(), {}};
    if (isBlock(value.getType())) {
      auto op = value.getDefiningOp<linalg::GenericOp>();
      if (!op || op->getNumResults() != 1 || !op.getIndexingMapsArray().back().isIdentity() ||
          !isPureScalar(op) || !spend())
        return element;
      return source({op.getBody()->getTerminator()->getOperand(0), indices});
    }
    auto owner = dyn_cast<linalg::GenericOp>(value.getParentBlock()->getParentOp());
    auto argument = dyn_cast<BlockArgument>(value);
    if (!owner || !argument)
      return {value, owner ? indices : AffineMap()};
    OpOperand *input = owner.getMatchingOpOperand(argument);
    return source(
        {input->get(), composeIndices(owner.getMatchingIndexingMap(input), indices, shape)});
  }

  Element operand(Element of, unsigned number) {
    return source({of.op()->getOperand(number), of.indices});
  }

  /// Sums and products of a few of these do not overflow.
  static std::optional<int64_t> small(std::optional<int64_t> number) {
    return number && llvm::isInt<16>(*number) ? number : std::nullopt;
  }
  static std::optional<int64_t> smallConstant(Element element) {
    if (!isa_and_nonnull<arith::MulIOp>(element.op()))
      return element.op() ? small(constantOf(element.value)) : std::nullopt;
    // A constant offset is not yet in bytes.
    std::optional<int64_t> count = small(constantOf(element.op()->getOperand(0))),
                           size = small(constantOf(element.op()->getOperand(1)));
    return count && size && element.value.getType().isInteger(64) ? small(*count * *size)
                                                                  : std::nullopt;
  }

  std::optional<int64_t> withoutConstant(Element sum, Element other) {
    for (unsigned side : {0u, 1u})
      if (isa_and_nonnull<arith::AddIOp>(sum.op()))
        if (std::optional<int64_t> constant = smallConstant(operand(sum, side)))
          if (std::optional<int64_t> rest = difference(operand(sum, !side), other))
            return small(*rest + *constant);
    return std::nullopt;
  }

  std::optional<int64_t> ofLikeOperations(Element a, Element b) {
    Operation *op = a.op();
    if (!isa_and_nonnull<arith::AddIOp, arith::MulIOp, arith::ExtSIOp, arith::ExtUIOp>(op) ||
        !b.op() || op->getName() != b.op()->getName() ||
        op->getOperand(0).getType() != b.op()->getOperand(0).getType())
      return std::nullopt;
    std::optional<int64_t> first = difference(operand(a, 0), operand(b, 0));
    if (!first)
      return std::nullopt;
    // An even number has a successor in its own type.
    if (op->getNumOperands() == 1) {
      Element lesser = operand(*first > 0 ? b : a, 0);
      return !*first || (std::abs(*first) == 1 && lowBits(lesser).zeros) ? first : std::nullopt;
    }
    std::optional<int64_t> second = difference(operand(a, 1), operand(b, 1));
    if (isa<arith::AddIOp>(op))
      return second ? small(*first + *second) : std::nullopt;
    if (second != 0)
      return std::nullopt;
    if (std::optional<int64_t> factor = smallConstant(operand(a, 1)))
      return small(*first * *factor);
    return *first ? std::nullopt : first;
  }

  LowBits ofOperation(Element element) {
    Operation *op = element.op();
    if (std::optional<int64_t> constant = op ? constantOf(element.value) : std::nullopt)
      return {unsigned(llvm::countr_zero(uint64_t(*constant))), kAllBits};
    if (!isa_and_nonnull<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::ExtSIOp,
                         arith::ExtUIOp>(op) ||
        !spend())
      return {0, 0};
    LowBits a = lowBits(operand(element, 0));
    if (op->getNumOperands() == 1)
      return a;
    LowBits b = lowBits(operand(element, 1));
    if (isa<arith::MulIOp>(op))
      return {a.zeros + b.zeros, std::min(a.common + b.zeros, b.common + a.zeros)};
    return {std::min(a.zeros, b.zeros), std::min(a.common, b.common)};
  }

  /// Shared terms could otherwise take exponential time.
  bool spend() { return budget-- > 0; }

  ArrayRef<int64_t> shape;
  ArrayRef<unsigned> axes;
  int budget = 512;
};

} // namespace

std::optional<int64_t> offsetBetween(Value block, Value other) {
  Tracer tracer(block);
  Element first = tracer.elementOf(block);
  return tracer.difference(first, tracer.elementOf(other));
}

unsigned commonLowBits(Value block, ArrayRef<unsigned> axes) {
  Tracer tracer(block, axes);
  return tracer.lowBits(tracer.elementOf(block)).common;
}

} // namespace mlir::trv
