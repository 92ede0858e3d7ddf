#include "Analysis/Combiners.h"

#include "mlir/IR/Matchers.h"

namespace mlir::trv {
namespace {

/// Runs a combiner of (value, index) pairs on constants. It gives up unless the combiner only
/// compares like with like and selects, so that trying every ordering proves what it does.
std::optional<std::array<Attribute, 2>> interpret(Block &combiner, ArrayRef<Attribute> arguments) {
  DenseMap<Value, Attribute> known;
  for (auto [argument, constant] : llvm::zip(combiner.getArguments(), arguments))
    known[argument] = constant;
  auto get = [&](Value value) {
    Attribute constant = known.lookup(value);
    if (!constant && value.getType().isInteger(1))
      matchPattern(value, m_Constant(&constant));
    return constant;
  };
  for (Operation &op : combiner.without_terminator()) {
    if (isa<arith::ConstantOp>(op))
      continue;
    SmallVector<Attribute> operands = llvm::map_to_vector(op.getOperands(), get);
    if (llvm::is_contained(operands, Attribute()))
      return std::nullopt;
    bool result;
    auto truth = [&](unsigned operand) { return cast<BoolAttr>(operands[operand]).getValue(); };
    if (isa<arith::SelectOp>(op)) {
      known[op.getResult(0)] = operands[truth(0) ? 1 : 2];
      continue;
    }
    if (isa<arith::CmpIOp, arith::CmpFOp>(op)) {
      auto lhs = dyn_cast<BlockArgument>(op.getOperand(0));
      auto rhs = dyn_cast<BlockArgument>(op.getOperand(1));
      if (!lhs || !rhs || (lhs.getArgNumber() + rhs.getArgNumber()) % 2)
        return std::nullopt;
      if (auto compare = dyn_cast<arith::CmpFOp>(op))
        result = arith::applyCmpPredicate(compare.getPredicate(),
                                          cast<FloatAttr>(operands[0]).getValue(),
                                          cast<FloatAttr>(operands[1]).getValue());
      else
        result = arith::applyCmpPredicate(cast<arith::CmpIOp>(op).getPredicate(),
                                          cast<IntegerAttr>(operands[0]).getValue(),
                                          cast<IntegerAttr>(operands[1]).getValue());
    } else if (isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op) &&
               op.getResult(0).getType().isInteger(1)) {
      result = isa<arith::AndIOp>(op)  ? truth(0) && truth(1)
               : isa<arith::OrIOp>(op) ? truth(0) || truth(1)
                                       : truth(0) != truth(1);
    } else {
      return std::nullopt;
    }
    known[op.getResult(0)] = BoolAttr::get(op.getContext(), result);
  }
  Operation *yield = combiner.getTerminator();
  return {{get(yield->getOperand(0)), get(yield->getOperand(1))}};
}

Attribute number(Type type, double value) {
  if (isa<FloatType>(type))
    return FloatAttr::get(type, value);
  return IntegerAttr::get(type, APInt(type.getIntOrFloatBitWidth(), int64_t(value), true));
}

/// Whether the combiner keeps the value that comes first in `ranking`, and of a tie the low index.
/// Of two NaNs that rank last, it must keep the earlier.
bool prefers(Block &combiner, ArrayRef<double> ranking) {
  Type valueType = combiner.getArgument(0).getType(), indexType = combiner.getArgument(1).getType();
  const int indices[] = {-1, 1, 2};
  for (auto [leftRank, left] : llvm::enumerate(ranking))
    for (auto [rightRank, right] : llvm::enumerate(ranking))
      for (int i : indices)
        for (int j : indices) {
          Attribute pairs[] = {number(valueType, left), number(indexType, i),
                               number(valueType, right), number(indexType, j)};
          bool passedOver = std::isnan(right) && std::isnan(ranking.back());
          unsigned winner = passedOver || std::pair(leftRank, i) < std::pair(rightRank, j) ? 0 : 2;
          if (interpret(combiner, pairs) != std::array{pairs[winner], pairs[winner + 1]})
            return false;
        }
  return true;
}

} // namespace

std::optional<OperationName> extremeWithIndex(ReduceOp op) {
  Block &combiner = op.getCombiner().front();
  if (op.getNumResults() != 2)
    return std::nullopt;
  Type valueType = combiner.getArgument(0).getType(), indexType = combiner.getArgument(1).getType();
  if (valueType.isInteger(1) || !(indexType.isInteger(32) || indexType.isInteger(64)))
    return std::nullopt;
  using Candidate = std::pair<StringLiteral, std::array<double, 3>>;
  const Candidate floats[] = {{"arith.maximumf", {NAN, 1, -1}},
                              {"arith.minimumf", {NAN, -1, 1}},
                              {"arith.maxnumf", {1, -1, NAN}},
                              {"arith.minnumf", {-1, 1, NAN}}};
  const Candidate integers[] = {{"arith.maxsi", {2, 1, -1}},
                                {"arith.minsi", {-1, 1, 2}},
                                {"arith.maxui", {-1, 2, 1}},
                                {"arith.minui", {1, 2, -1}}};
  for (const auto &[name, ranking] : isa<FloatType>(valueType) ? floats : integers)
    if (prefers(combiner, ranking))
      return OperationName(name, op.getContext());
  return std::nullopt;
}

} // namespace mlir::trv
