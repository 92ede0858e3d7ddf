#include "Builder/Builder.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::trv {

static Value folded(OpBuilder &builder, Operation *op) {
  SmallVector<Value, 1> results;
  if (failed(builder.tryFold(op, results)) || results.empty())
    return op->getResult(0);
  op->erase();
  return results.front();
}

Value Builder::integer(int64_t value, Type type) {
  APInt bits(type.getIntOrFloatBitWidth(), value, /*isSigned=*/true, /*implicitTrunc=*/true);
  return arith::ConstantOp::create(*this, getIntegerAttr(type, bits));
}

Value Builder::zero(Type type) { return arith::ConstantOp::create(*this, getZeroAttr(type)); }

Value Builder::add(Value lhs, Value rhs) {
  return folded(*this, arith::AddIOp::create(*this, lhs, rhs));
}

Value Builder::sub(Value lhs, Value rhs) {
  return folded(*this, arith::SubIOp::create(*this, lhs, rhs));
}

Value Builder::mul(Value lhs, Value rhs) {
  return folded(*this, arith::MulIOp::create(*this, lhs, rhs));
}

Value Builder::bitAnd(Value lhs, Value rhs) {
  return folded(*this, arith::AndIOp::create(*this, lhs, rhs));
}

Value Builder::bitOr(Value lhs, Value rhs) {
  return folded(*this, arith::OrIOp::create(*this, lhs, rhs));
}

Value Builder::minimum(Value lhs, Value rhs, bool isSigned) {
  return isSigned ? folded(*this, arith::MinSIOp::create(*this, lhs, rhs))
                  : folded(*this, arith::MinUIOp::create(*this, lhs, rhs));
}

Value Builder::maximum(Value lhs, Value rhs, bool isSigned) {
  return isSigned ? folded(*this, arith::MaxSIOp::create(*this, lhs, rhs))
                  : folded(*this, arith::MaxUIOp::create(*this, lhs, rhs));
}

Value Builder::compare(arith::CmpIPredicate predicate, Value lhs, Value rhs) {
  return folded(*this, arith::CmpIOp::create(*this, predicate, lhs, rhs));
}

Value Builder::select(Value condition, Value ifTrue, Value ifFalse) {
  return folded(*this, arith::SelectOp::create(*this, condition, ifTrue, ifFalse));
}

Value Builder::resize(Value value, Type type, bool isSigned) {
  Type from = getElementTypeOrSelf(value), to = getElementTypeOrSelf(type);
  if (from == to)
    return value;
  if (isa<FloatType>(to))
    return arith::ExtFOp::create(*this, type, value);
  if (to.getIntOrFloatBitWidth() < from.getIntOrFloatBitWidth())
    return folded(*this, arith::TruncIOp::create(*this, type, value));
  return isSigned ? folded(*this, arith::ExtSIOp::create(*this, type, value))
                  : folded(*this, arith::ExtUIOp::create(*this, type, value));
}

Value Builder::repeat(Operation *op, ValueRange operands) {
  Operation *copy = clone(*op);
  copy->setOperands(operands);
  return folded(*this, copy);
}

Builder::Values Builder::loop(Value lower, Value upper, Value step, ValueRange initial,
                              function_ref<Values(Value, ValueRange)> body,
                              ArrayRef<NamedAttribute> marks) {
  auto op = scf::ForOp::create(*this, lower, upper, step, initial,
                               [&](OpBuilder &, Location, Value index, ValueRange carried) {
                                 scf::YieldOp::create(*this, body(index, carried));
                               });
  op->setDiscardableAttrs(marks);
  return op.getResults();
}

Builder::Values Builder::blockLoop(int64_t extent, ValueRange initial,
                                   function_ref<Values(Value, ValueRange)> body,
                                   ArrayRef<NamedAttribute> marks) {
  Value first = i64(0);
  if (extent == 1)
    return body(first, initial);
  SmallVector<NamedAttribute> all(marks);
  all.push_back(getNamedAttr(kExtentAttr, getI64IntegerAttr(extent)));
  Value end = i64(extent);
  return loop(first, end, i64(1), initial, body, all);
}

Builder::Values Builder::doWhile(ValueRange initial, function_ref<Values(ValueRange)> body) {
  auto before = [&](OpBuilder &, Location, ValueRange state) {
    Values next = body(state);
    scf::ConditionOp::create(*this, next.front(), ValueRange(next).drop_front());
  };
  auto after = [&](OpBuilder &, Location, ValueRange state) { scf::YieldOp::create(*this, state); };
  return scf::WhileOp::create(*this, initial.getTypes(), initial, before, after).getResults();
}

Builder::Values Builder::branch(Value condition, function_ref<Values()> ifTrue,
                                function_ref<Values()> ifFalse) {
  if (std::optional<int64_t> known = constantOf(condition))
    return *known ? ifTrue() : ifFalse();
  return scf::IfOp::create(
             *this, condition,
             [&](OpBuilder &, Location) { scf::YieldOp::create(*this, ifTrue()); },
             [&](OpBuilder &, Location) { scf::YieldOp::create(*this, ifFalse()); })
      .getResults();
}

Value Builder::unlikely(Value condition) {
  if (constantOf(condition))
    return condition;
  return LLVM::ExpectOp::create(*this, condition, boolean(false));
}

Value Builder::generic(RankedTensorType type, ValueRange inputs, ArrayRef<AffineMap> maps,
                       function_ref<Value(ValueRange)> body) {
  SmallVector<AffineMap> all(maps);
  all.resize(inputs.size() + 1, getMultiDimIdentityMap(type.getRank()));
  SmallVector<utils::IteratorType> iterators(type.getRank(), utils::IteratorType::parallel);
  Value empty = tensor::EmptyOp::create(*this, type.getShape(), type.getElementType());
  return linalg::GenericOp::create(*this, TypeRange{type}, inputs, empty, all, iterators,
                                   [&](OpBuilder &, Location, ValueRange elements) {
                                     linalg::YieldOp::create(*this, body(elements));
                                   })
      .getResult(0);
}

Value Builder::bufferFor(Value block) {
  RankedTensorType type = blockType(block);
  return BufferOp::create(*this, block.getLoc(), getI64Type(),
                          type.getNumElements() * bytesOf(type.getElementType()));
}

bool isBlock(Type type) { return isa<RankedTensorType>(type); }

Value otherOperand(Operation *op, Value known) {
  return op->getOperand(op->getOperand(0) == known);
}

RankedTensorType blockType(Value block) { return cast<RankedTensorType>(block.getType()); }

int64_t bytesOf(Type scalar) { return llvm::divideCeil(scalar.getIntOrFloatBitWidth(), 8); }

std::optional<int64_t> constantOf(Value value) {
  return value ? getConstantIntValue(value) : std::nullopt;
}

int64_t extentOf(scf::ForOp loop) { return loop->getAttrOfType<IntegerAttr>(kExtentAttr).getInt(); }

int64_t elementsOf(scf::ForOp loop) {
  return loop && loop->hasAttr(kExtentAttr)
             ? extentOf(loop) * elementsOf(loop->getParentOfType<scf::ForOp>())
             : 1;
}

bool isInside(Value value, Operation *op) {
  return op->isAncestor(value.getParentRegion()->getParentOp());
}

bool isPureScalar(Operation *op) {
  auto check = [](Operation *inner) {
    // Only the math functions return a value; printing and asserting do not.
    bool pure = isa<LLVM::CallOp>(inner)
                    ? inner->getNumResults() > 0
                    : inner->getNumRegions() > 0 || inner->hasTrait<OpTrait::IsTerminator>() ||
                          isMemoryEffectFree(inner);
    return pure ? WalkResult::advance() : WalkResult::interrupt();
  };
  return !op->walk(check).wasInterrupted();
}

bool hasVectorForm(Operation *op) {
  if (auto load = dyn_cast<LoadOp>(op))
    return !load.getIsVolatile();
  if (isa<arith::ArithDialect>(op->getDialect()))
    return !isa<arith::RemFOp, arith::IndexCastOp, arith::IndexCastUIOp>(op);
  return isa<StoreOp, MultiplyAddOp, scf::IfOp, math::FmaOp, math::SqrtOp, math::AbsFOp,
             math::AbsIOp, math::CopySignOp, math::FloorOp, math::CeilOp, math::TruncOp,
             math::RoundOp, math::RoundEvenOp, math::CountLeadingZerosOp,
             math::CountTrailingZerosOp, math::CtPopOp>(op);
}

std::optional<vector::CombiningKind> laneReduction(Operation *combiner, const Target &target) {
  using Kind = vector::CombiningKind;
  static constexpr std::pair<StringLiteral, Kind> kinds[] = {
      {"arith.andi", Kind::AND},          {"arith.ori", Kind::OR},
      {"arith.xori", Kind::XOR},          {"arith.addi", Kind::ADD},
      {"arith.addf", Kind::ADD},          {"arith.muli", Kind::MUL},
      {"arith.mulf", Kind::MUL},          {"arith.minsi", Kind::MINSI},
      {"arith.maxsi", Kind::MAXSI},       {"arith.minui", Kind::MINUI},
      {"arith.maxui", Kind::MAXUI},       {"arith.minnumf", Kind::MINNUMF},
      {"arith.maxnumf", Kind::MAXNUMF},   {"arith.minimumf", Kind::MINIMUMF},
      {"arith.maximumf", Kind::MAXIMUMF},
  };
  for (auto [name, kind] : kinds) {
    if (name != combiner->getName().getStringRef())
      continue;
    bool bitwise = kind == Kind::AND || kind == Kind::OR || kind == Kind::XOR;
    // RVV has no product across lanes.
    if ((kind == Kind::MUL && target.scalable) ||
        (!bitwise && combiner->getResult(0).getType().isInteger(1)))
      return std::nullopt;
    return kind;
  }
  return std::nullopt;
}

bool hoistValue(Value value, Operation *loop) {
  if (!isInside(value, loop))
    return true;
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumRegions() || !isPureScalar(op) ||
      !llvm::all_of(op->getOperands(), [&](Value operand) { return hoistValue(operand, loop); }))
    return false;
  op->moveBefore(loop);
  return true;
}

static bool isInvariant(Operation *op, scf::ForOp loop) {
  auto check = [&](Operation *inner) {
    for (Value operand : inner->getOperands())
      if (isInside(operand, loop) && !isInside(operand, op))
        return WalkResult::interrupt();
    return WalkResult::advance();
  };
  return !op->walk(check).wasInterrupted();
}

void hoistInvariants(func::FuncOp kernel, bool loads) {
  kernel.walk([&](scf::ForOp loop) {
    if (!loop->hasAttr(kExtentAttr))
      return;
    for (Operation &op : llvm::make_early_inc_range(loop.getBody()->without_terminator())) {
      auto load = dyn_cast<LoadOp>(op);
      bool movable = load ? loads && !load.getIsVolatile() : isPureScalar(&op);
      // A vector loop must stay where the schedule put it: loops do not nest in each other's lanes.
      if (movable && !isa<scf::ForOp, scf::WhileOp>(op) && isInvariant(&op, loop))
        op.moveBefore(loop);
    }
  });
}

void simplify(func::FuncOp kernel) {
  MLIRContext *context = kernel.getContext();
  RewritePatternSet patterns(context);
  StoreOp::getCanonicalizationPatterns(patterns, context);
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal().setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
  (void)applyPatternsGreedily(kernel, std::move(patterns), config);
  IRRewriter rewriter(context);
  DominanceInfo dominance(kernel);
  eliminateCommonSubExpressions(rewriter, dominance, kernel);
}

} // namespace mlir::trv
