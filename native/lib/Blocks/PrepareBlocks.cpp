// Restates the block operations that would not vectorise as they stand.
//
// - A reduction that finds an extreme and its first position becomes two plain reductions.
// - Any other long reduction that lanes cannot do, with no other dimension to spread over, is cut
//   into consecutive chunks, one for each lane. Elements still combine in order.
// - A long accumulator that is only reduced after its loop is reduced in each iteration instead.
// - A dot's operands are widened to the types that the target multiplies.
#include "Builder/Builder.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

namespace mlir::trv {
#define GEN_PASS_DEF_PREPAREBLOCKS
#include "triton-riscv/Transforms/Passes.h.inc"

namespace {
using Kind = arith::AtomicRMWKind;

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
bool prefers(Block &combiner, ArrayRef<double> ranking) {
  Type valueType = combiner.getArgument(0).getType(), indexType = combiner.getArgument(1).getType();
  const int indices[] = {-1, 1, 2};
  for (auto [leftRank, left] : llvm::enumerate(ranking))
    for (auto [rightRank, right] : llvm::enumerate(ranking))
      for (int i : indices)
        for (int j : indices) {
          Attribute pairs[] = {number(valueType, left), number(indexType, i),
                               number(valueType, right), number(indexType, j)};
          unsigned winner = std::pair(leftRank, i) < std::pair(rightRank, j) ? 0 : 2;
          if (interpret(combiner, pairs) != std::array{pairs[winner], pairs[winner + 1]})
            return false;
        }
  return true;
}

std::optional<Kind> extremeWithIndex(ReduceOp op) {
  Block &combiner = op.getCombiner().front();
  if (op.getNumResults() != 2)
    return std::nullopt;
  Type valueType = combiner.getArgument(0).getType(), indexType = combiner.getArgument(1).getType();
  if (valueType.isInteger(1) || !(indexType.isInteger(32) || indexType.isInteger(64)))
    return std::nullopt;
  using Candidate = std::pair<Kind, std::array<double, 3>>;
  // A combiner that does not order NaN gives an answer that depends on the order, so any will do.
  const Candidate floats[] = {{Kind::maximumf, {NAN, 1, -1}},
                              {Kind::minimumf, {NAN, -1, 1}},
                              {Kind::maxnumf, {2, 1, -1}},
                              {Kind::minnumf, {-1, 1, 2}}};
  const Candidate integers[] = {{Kind::maxs, {2, 1, -1}},
                                {Kind::mins, {-1, 1, 2}},
                                {Kind::maxu, {-1, 2, 1}},
                                {Kind::minu, {1, 2, -1}}};
  for (const auto &[kind, ranking] : isa<FloatType>(valueType) ? floats : integers)
    if (prefers(combiner, ranking))
      return kind;
  return std::nullopt;
}

Value reduceWith(Builder &b, Kind kind, Value input, int64_t axis, RankedTensorType type) {
  Value identity = arith::getIdentityValue(kind, type.getElementType(), b, b.getLoc());
  Value empty = tensor::EmptyOp::create(b, type.getShape(), type.getElementType());
  Value initial = linalg::FillOp::create(b, identity, empty).getResult(0);
  auto combine = [&](OpBuilder &, Location loc, ValueRange pair) {
    linalg::YieldOp::create(b, arith::getReductionOp(kind, b, loc, pair[1], pair[0]));
  };
  return linalg::ReduceOp::create(b, input, initial, axis, combine).getResult(0);
}

void splitExtremeFromIndex(ReduceOp op, Kind kind) {
  Builder b(op);
  Value values = op.getInputs()[0], indices = op.getInputs()[1];
  unsigned axis = op.getAxis(), rank = blockType(values).getRank();
  RankedTensorType resultType = blockType(op.getResult(1));
  Value extreme = reduceWith(b, kind, values, axis, blockType(op.getResult(0)));

  Type indexType = resultType.getElementType();
  Value none = b.integer(llvm::maxIntN(indexType.getIntOrFloatBitWidth()), indexType);
  AffineMap dropAxis = b.getMultiDimIdentityMap(rank).dropResult(axis);
  auto indexIfExtreme = [&](ValueRange in) {
    if (isa<IntegerType>(in[0].getType()))
      return b.select(b.compare(arith::CmpIPredicate::eq, in[1], in[0]), in[2], none);
    Value hit = arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ, in[1], in[0]);
    if (kind == Kind::maximumf || kind == Kind::minimumf)
      hit = b.bitOr(hit, arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, in[1], in[1]));
    return b.select(hit, in[2], none);
  };
  Value hits = b.generic(blockType(indices), {extreme, values, indices}, dropAxis, indexIfExtreme);
  Value index = reduceWith(b, Kind::mins, hits, axis, resultType);

  if (kind == Kind::maxnumf || kind == Kind::minnumf) {
    // Nothing equals the extreme of a row of NaN, but the index must still be one of the row's.
    AffineMap first =
        b.getMultiDimIdentityMap(rank - 1).insertResult(b.getAffineConstantExpr(0), axis);
    index = b.generic(resultType, {indices, index}, first, [&](ValueRange in) {
      return b.select(b.compare(arith::CmpIPredicate::eq, in[1], none), in[0], in[1]);
    });
  }
  op->replaceAllUsesWith(ValueRange{extreme, index});
  op.erase();
}

/// A `trv.reduce` with the combiner of the reduction `op`.
SmallVector<Value> reduceLike(Builder &b, Operation *op, ValueRange inputs, unsigned axis) {
  SmallVector<Type> types;
  for (Value input : inputs)
    types.push_back(RankedTensorType(RankedTensorType::Builder(blockType(input)).dropDim(axis)));
  auto reduce = ReduceOp::create(b, types, inputs, axis);
  IRMapping mapping;
  op->getRegion(0).cloneInto(&reduce.getCombiner(), mapping);
  Operation *yield = reduce.getCombiner().front().getTerminator();
  Builder atEnd(yield);
  YieldOp::create(atEnd, yield->getOperands());
  yield->erase();
  return reduce.getResults();
}

void reduceInChunks(Operation *op, ValueRange inputs, unsigned axis) {
  constexpr int64_t kMostChunks = 32, kFewestLanes = 8;
  RankedTensorType type = blockType(inputs.front());
  int64_t length = type.getDimSize(axis), chunks = std::min(kMostChunks, length / 8);
  if (type.getNumElements() / length >= kFewestLanes || chunks < kFewestLanes || length % chunks)
    return;
  Builder b(op);
  SmallVector<int64_t> shape(type.getShape());
  shape[axis] = length / chunks;
  shape.insert(shape.begin() + axis, chunks);
  AffineExpr position = b.getAffineDimExpr(axis) * (length / chunks) + b.getAffineDimExpr(axis + 1);
  AffineMap map = b.getMultiDimIdentityMap(shape.size())
                      .dropResults({axis, axis + 1})
                      .insertResult(position, axis);
  SmallVector<Value> chunked;
  for (Value input : inputs)
    chunked.push_back(b.generic(blockType(input).clone(shape), input, map,
                                [](ValueRange elements) { return elements[0]; }));
  op->replaceAllUsesWith(reduceLike(b, op, reduceLike(b, op, chunked, axis + 1), axis));
  op->erase();
}

/// Whether `op` is just the operation `name`, element by element, on its inputs in order.
bool isElementwise(linalg::GenericOp op, OperationName name) {
  if (!op || !op->hasOneUse() || op.getBody()->getOperations().size() != 2)
    return false;
  Operation &step = op.getBody()->front();
  return step.getName() == name && llvm::equal(step.getOperands(), op.getRegionInputArgs()) &&
         llvm::equal(step.getResults(), op.getBody()->getTerminator()->getOperands()) &&
         llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) { return map.isIdentity(); });
}

/// `for { acc += term }; sum(acc)` becomes `for { total += sum(term) }` if the rows are long: a row
/// then costs one reduction across the lanes, instead of a load and a store for every strip.
void reduceInsideLoop(linalg::ReduceOp reduce, const Target &target) {
  auto result = dyn_cast<OpResult>(reduce.getInputs()[0]);
  auto loop = result ? dyn_cast<scf::ForOp>(result.getOwner()) : nullptr;
  auto identity = reduce.getInits()[0].getDefiningOp<linalg::FillOp>();
  if (!loop || !result.hasOneUse() || !identity || !matchPattern(identity.value(), m_Constant()))
    return;
  RankedTensorType type = blockType(result);
  int64_t rowBits = type.getShape().back() * type.getElementTypeBitWidth();
  int64_t stripBits = target.vectorBits * (target.scalable ? 8 : 4);
  if (reduce.getDimensions()[0] != type.getRank() - 1 || rowBits < 4 * stripBits)
    return;

  Value carried = loop.getTiedLoopRegionIterArg(loop.getTiedLoopInit(result));
  OpOperand &yielded = loop.getBody()->getTerminator()->getOpOperand(result.getResultNumber());
  auto update = yielded.get().getDefiningOp<linalg::GenericOp>();
  // The update may be masked, as `where(mask, acc + term, acc)`.
  linalg::GenericOp choice;
  if (isElementwise(update,
                    OperationName(arith::SelectOp::getOperationName(), loop.getContext())) &&
      update.getInputs()[2] == carried) {
    choice = update;
    update = choice.getInputs()[1].getDefiningOp<linalg::GenericOp>();
  }
  Operation *combiner = &reduce.getBody()->front();
  if (!isElementwise(update, combiner->getName()) || carried.getNumUses() != (choice ? 2u : 1u) ||
      !llvm::is_contained(update.getInputs(), carried))
    return;

  Builder b(loop);
  b.setLoc(reduce.getLoc());
  RankedTensorType reducedType = blockType(reduce.getResult(0));
  Value neutral = b.clone(*identity.value().getDefiningOp())->getResult(0);
  Value empty = tensor::EmptyOp::create(b, reducedType.getShape(), reducedType.getElementType());
  Value initial = linalg::FillOp::create(b, neutral, empty).getResult(0);
  auto reduced = [&](Value block) {
    Operation *copy = b.clone(*reduce);
    copy->setOperands({block, initial});
    return copy->getResult(0);
  };
  OpOperand *first = loop.getTiedLoopInit(result);
  first->set(reduced(first->get()));
  b.setInsertionPoint(yielded.get().getDefiningOp());
  Value term = update.getInputs()[update.getInputs()[0] == carried];
  if (choice)
    term = b.generic(type, {choice.getInputs()[0], term}, {},
                     [&](ValueRange in) { return b.select(in[0], in[1], neutral); });
  term = reduced(term);
  carried.setType(reducedType);
  result.setType(reducedType);
  yielded.set(b.generic(reducedType, {carried, term}, {},
                        [&](ValueRange pair) { return b.repeat(combiner, pair.take_front(2)); }));
  if (choice)
    choice.erase();
  update.erase();
  reduce.getResult(0).replaceAllUsesWith(result);
  reduce.erase();
}

void widenOperands(linalg::LinalgOp dot, const Target &target) {
  Builder b(dot);
  Type sum = blockType(dot->getResult(0)).getElementType();
  for (OpOperand *operand : dot.getDpsInputOperands()) {
    Type factor = blockType(operand->get()).getElementType(), wanted = sum;
    // RVV multiplies into a sum of twice the width.
    if (target.scalable && target.vectorBits && bytesOf(sum) == 4 && bytesOf(factor) < 4)
      wanted = isa<FloatType>(factor) ? factor : b.getIntegerType(16);
    if (wanted != factor)
      operand->set(b.generic(blockType(operand->get()).clone(wanted), operand->get(), {},
                             [&](ValueRange elements) { return b.resize(elements[0], wanted); }));
  }
  // The body only documents the arithmetic, but must still match the operands.
  for (OpOperand *operand : dot.getDpsInputOperands()) {
    Value element = dot.getMatchingBlockArgument(operand);
    element.setType(blockType(operand->get()).getElementType());
    if (Operation *user = *element.user_begin();
        element.getType() == sum && isa<arith::ExtSIOp, arith::ExtFOp>(user)) {
      user->getResult(0).replaceAllUsesWith(element);
      user->erase();
    }
  }
}

struct PrepareBlocks : impl::PrepareBlocksBase<PrepareBlocks> {
  using Base::Base;

  void runOnOperation() override {
    Target target{scalable, vectorBits, vectorRegisters, half};
    getOperation().walk([&](Operation *op) {
      if (isa<linalg::MatmulOp, linalg::BatchMatmulOp>(op))
        return widenOperands(cast<linalg::LinalgOp>(op), target);
      if (!target.vectorBits)
        return;
      if (auto reduce = dyn_cast<ReduceOp>(op)) {
        if (std::optional<Kind> kind = extremeWithIndex(reduce))
          return splitExtremeFromIndex(reduce, *kind);
        reduceInChunks(op, reduce.getInputs(), reduce.getAxis());
      } else if (auto reduce = dyn_cast<linalg::ReduceOp>(op)) {
        if (laneReduction(&reduce.getBody()->front(), target))
          reduceInsideLoop(reduce, target);
        else
          reduceInChunks(op, reduce.getInputs(), reduce.getDimensions().front());
      }
    });
  }
};

} // namespace
} // namespace mlir::trv
