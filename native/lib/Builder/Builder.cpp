#include "Builder/Builder.h"

#include "Target/CostModel.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::trv {

static Value folded(OpBuilder &builder, Operation *op) {
  SmallVector<Value, 1> results;
  if (failed(builder.tryFold(op, results)) || results.empty())
    return op->getResult(0);
  op->erase();
  return results.front();
}

Value Builder::constant(TypedAttr value) {
  if (!constantsBlock)
    return arith::ConstantOp::create(*this, value);
  Value &known = constants[value];
  if (!known) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(constantsBlock);
    known = arith::ConstantOp::create(*this, value);
  }
  return known;
}

Value Builder::integer(Type type, int64_t value) {
  APInt bits = APInt(64, value).sextOrTrunc(type.isIndex() ? 64 : type.getIntOrFloatBitWidth());
  return constant(getIntegerAttr(type, bits));
}

Value Builder::add(Value lhs, Value rhs) {
  return folded(*this, arith::AddIOp::create(*this, lhs, rhs));
}

Value Builder::sub(Value lhs, Value rhs) {
  return folded(*this, arith::SubIOp::create(*this, lhs, rhs));
}

Value Builder::mul(Value lhs, Value rhs) {
  return folded(*this, arith::MulIOp::create(*this, lhs, rhs));
}

Value Builder::quotient(Value lhs, Value rhs) {
  return folded(*this, arith::DivUIOp::create(*this, lhs, rhs));
}

Value Builder::quotientUp(Value count, Value divisor) {
  return quotient(add(count, sub(divisor, i64(1))), divisor);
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

Value Builder::convert(Value scalar, Type to, bool isSigned) {
  Type fromElement = getElementTypeOrSelf(scalar), toElement = getElementTypeOrSelf(to);
  if (fromElement == toElement)
    return scalar;
  unsigned fromBits = fromElement.getIntOrFloatBitWidth();
  unsigned toBits = toElement.getIntOrFloatBitWidth();
  // Not folded, as the caller may yet set a rounding mode.
  if (isa<FloatType>(toElement)) {
    if (fromBits < toBits)
      return arith::ExtFOp::create(*this, to, scalar, arith::FastMathFlagsAttr());
    return arith::TruncFOp::create(*this, to,
                                   fromBits == toBits ? convert(scalar, getF32Type()) : scalar);
  }
  if (fromBits > toBits)
    return folded(*this, arith::TruncIOp::create(*this, to, scalar));
  return isSigned ? folded(*this, arith::ExtSIOp::create(*this, to, scalar))
                  : folded(*this, arith::ExtUIOp::create(*this, to, scalar));
}

Value Builder::bitcast(Value scalar, Type to) {
  return scalar.getType() == to ? scalar : arith::BitcastOp::create(*this, to, scalar);
}

Value Builder::bitsOf(Value scalar) {
  return bitcast(scalar, getIntegerType(scalar.getType().getIntOrFloatBitWidth()));
}

Value Builder::repeat(Operation *op, ValueRange operands) {
  Operation *copy = clone(*op);
  copy->setOperands(operands);
  return folded(*this, copy);
}

Value Builder::combine(OperationName combiner, Value lhs, Value rhs) {
  return OpBuilder::create(getLoc(), combiner.getIdentifier(), {lhs, rhs}, lhs.getType())
      ->getResult(0);
}

Values Builder::repeat(Region &region, ValueRange arguments) {
  IRMapping mapping;
  mapping.map(region.getArguments(), arguments);
  for (Operation &op : region.front().without_terminator())
    clone(op, mapping);
  return llvm::map_to_vector(region.front().getTerminator()->getOperands(),
                             [&](Value value) { return mapping.lookupOrDefault(value); });
}

Value Builder::loadScratch(Value address, Type type, bool plainSum) {
  Value always = boolean(true);
  return LoadOp::create(*this, type, address, always, zero(type), /*isVolatile=*/false,
                        /*scratch=*/true, plainSum);
}

void Builder::storeScratch(Value value, Value address, Value mask) {
  StoreOp::create(*this, value, address, mask ? mask : boolean(true), /*scratch=*/true);
}

void Builder::prefetch(Value address, int64_t bytes) {
  for (int64_t at = 0; at < bytes; at += CostModel::kLineBytes)
    PrefetchOp::create(*this, add(address, i64(at)));
}

Value Builder::bufferFor(Value block) {
  RankedTensorType type = blockType(block);
  return BufferOp::create(*this, block.getLoc(), getI64Type(),
                          type.getNumElements() * bytesOf(type.getElementType()));
}

void Builder::fill(Region &region, TypeRange arguments, function_ref<Values(ValueRange)> body) {
  InsertionGuard guard(*this);
  Block *block =
      createBlock(&region, {}, arguments, SmallVector<Location>(arguments.size(), getLoc()));
  YieldOp::create(*this, body(block->getArguments()));
}

LoopOp Builder::loop(Value lower, Value upper, int64_t extent, ValueRange initial, Iteration body,
                     LoopFacts facts) {
  auto op = LoopOp::create(*this, initial.getTypes(), lower, upper, initial, extent, /*step=*/1,
                           facts.independent && !facts.parallel, facts.parallel, facts.cold,
                           /*vector=*/false,
                           /*width=*/nullptr, /*usually=*/nullptr);
  SmallVector<Type> types{getI64Type()};
  llvm::append_range(types, initial.getTypes());
  fill(op.getRegion(), types, [&](ValueRange in) { return body(in.front(), in.drop_front()); });
  return op;
}

LoopOp Builder::enterLoop(Value upper, int64_t extent) {
  LoopOp empty = loop(i64(0), upper, extent, {}, [](Value, ValueRange) { return Values(); }, {});
  setInsertionPointToStart(empty.getBody());
  return empty;
}

Values Builder::blockLoop(int64_t extent, ValueRange initial, Iteration body, LoopFacts facts) {
  Value first = i64(0);
  if (extent == 1)
    return body(first, initial);
  return loop(first, i64(extent), extent, initial, body, facts).getResults();
}

Values Builder::firstOf(Value count, int64_t extent, ValueRange initial, Iteration body,
                        LoopFacts facts) {
  if (!count)
    return blockLoop(extent, initial, body, facts);
  if (std::optional<int64_t> known = constantOf(count))
    return *known ? blockLoop(*known, initial, body, facts) : Values(initial);
  return loop(i64(0), count, extent, initial, body, facts).getResults();
}

void Builder::nest(ArrayRef<int64_t> extents, ArrayRef<Value> counts, LoopFacts facts,
                   function_ref<void(ValueRange)> body) {
  Values indices;
  std::function<void()> descend = [&] {
    size_t depth = indices.size();
    if (depth == extents.size())
      return body(indices);
    auto next = [&](Value index, ValueRange) {
      indices.push_back(index);
      descend();
      return Values();
    };
    firstOf(counts.empty() ? nullptr : counts[depth], extents[depth], {}, next, facts);
  };
  descend();
}

void Builder::cover(Value count, int64_t extent, ArrayRef<int64_t> sizes,
                    function_ref<void(ValueRange)> body) {
  Value done = i64(0), left = count ? count : i64(extent);
  for (int64_t size : sizes) {
    if (size > extent)
      continue;
    auto tile = [&](Value index, ValueRange) {
      Value first = add(done, mul(index, i64(size)));
      body(llvm::map_to_vector(llvm::seq(size), [&](int64_t n) { return add(first, i64(n)); }));
      return Values();
    };
    Value tiles = quotient(left, i64(size)), covered = mul(tiles, i64(size));
    firstOf(tiles, extent / size, {}, tile, LoopFacts().independently());
    done = add(done, covered);
    left = sub(left, covered);
    extent = size - 1;
  }
}

Values Builder::plainLoop(Value count, ValueRange initial, Iteration body) {
  auto iteration = [&](OpBuilder &, Location, Value index, ValueRange carried) {
    scf::YieldOp::create(*this, body(index, carried));
  };
  Value first = i64(0);
  return scf::ForOp::create(*this, first, count, i64(1), initial, iteration).getResults();
}

Values Builder::doWhile(ValueRange initial, Turn body, Turn between) {
  auto before = [&](OpBuilder &, Location, ValueRange state) {
    Values next = body(state);
    scf::ConditionOp::create(*this, next.front(), ValueRange(next).drop_front());
  };
  auto after = [&](OpBuilder &, Location, ValueRange state) {
    scf::YieldOp::create(*this, between ? between(state) : Values(state));
  };
  return scf::WhileOp::create(*this, initial.getTypes(), initial, before, after).getResults();
}

Values Builder::branch(Value condition, function_ref<Values()> ifTrue,
                       function_ref<Values()> ifFalse) {
  if (std::optional<int64_t> known = constantOf(condition))
    return *known ? ifTrue() : ifFalse();
  return scf::IfOp::create(
             *this, condition,
             [&](OpBuilder &, Location) { scf::YieldOp::create(*this, ifTrue()); },
             [&](OpBuilder &, Location) { scf::YieldOp::create(*this, ifFalse()); })
      .getResults();
}

void Builder::onlyIf(Value condition, function_ref<void()> body) {
  branch(condition, [&] { return body(), Values(); }, [] { return Values(); });
}

Value Builder::unlikely(Value condition) {
  if (constantOf(condition))
    return condition;
  return LLVM::ExpectOp::create(*this, condition, boolean(false));
}

} // namespace mlir::trv
