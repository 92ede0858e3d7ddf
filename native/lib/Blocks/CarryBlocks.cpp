#include "Builder/Builder.h"
#include "Rewriting/Simplify.h"
#include "triton-riscv/Blocks/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_CARRYBLOCKS
#include "triton-riscv/Blocks/Passes.h.inc"

namespace {

/// A block of integers as another plus some uniform amounts.
struct Advance {
  Value origin;
  SmallVector<Value> steps;
};

/// The uniform amount that `op` adds to its one input, if that is all it does. It is built before
/// `op`.
Value stepOf(linalg::GenericOp op) {
  if (!op || op.getNumDpsInputs() != 1 || op.getNumResults() != 1 ||
      !op.getIndexingMapsArray().front().isIdentity())
    return nullptr;
  auto sum = op.getBody()->getTerminator()->getOperand(0).getDefiningOp<arith::AddIOp>();
  Value element = op.getBody()->getArgument(0);
  if (!sum || !llvm::is_contained(sum->getOperands(), element) || !isPureScalar(op))
    return nullptr;
  Value step = otherOperand(sum, element);
  return hoistValue(step, op) ? step : nullptr;
}

Value advanced(Builder &b, Value origin, Value step) {
  return b.map(origin, [&](ValueRange elements) { return b.add(elements[0], step); });
}

/// Follows `block` back through uniform additions, as long as these lie inside `scope`.
Advance advanceOf(Value block, Operation *scope) {
  Advance advance{block, {}};
  while (isInside(advance.origin, scope)) {
    auto op = advance.origin.getDefiningOp<linalg::GenericOp>();
    Value step = stepOf(op);
    if (!step)
      break;
    advance.steps.push_back(step);
    advance.origin = op.getInputs().front();
  }
  return advance;
}

/// An unrolled loop advances a block step by step, and each use would repeat all the steps so far.
void joinAdvances(linalg::GenericOp later) {
  Value second = stepOf(later);
  auto earlier = second ? later.getInputs().front().getDefiningOp<linalg::GenericOp>() : nullptr;
  Value first = stepOf(earlier);
  if (!first)
    return;
  Builder b(later);
  later.getResult(0).replaceAllUsesWith(
      advanced(b, earlier.getInputs().front(), b.add(first, second)));
  later.erase();
}

/// An edge of the control flow, and the block that it must be an advance of.
struct Edge {
  OpOperand *sender;
  Value source;
};

/// If every edge only advances its source, lets the edges carry the offset from `origin` instead.
void carryOffset(Operation *op, Value origin, ArrayRef<Edge> edges, ArrayRef<Value> receivers) {
  if (!isBlock(origin.getType()) || isInside(origin, op))
    return;
  auto type = dyn_cast<IntegerType>(blockType(origin).getElementType());
  SmallVector<Advance> advances;
  for (Edge edge : edges) {
    bool enters = edge.sender->getOwner() == op;
    advances.push_back(enters ? Advance{origin, {}} : advanceOf(edge.sender->get(), op));
    if (!type || advances.back().origin != edge.source)
      return;
  }
  Builder b(op);
  for (Value offset : receivers) {
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(offset.getUses()));
    offset.setType(type);
    b.setInsertionPointAfterValue(offset);
    Value block = advanced(b, origin, offset);
    for (OpOperand *use : uses)
      use->set(block);
  }
  for (auto [edge, advance] : llvm::zip_equal(edges, advances)) {
    b.setInsertionPoint(edge.sender->getOwner());
    Value offset = edge.source == origin ? b.zero(type) : edge.source;
    for (Value step : advance.steps)
      offset = b.add(offset, step);
    edge.sender->set(offset);
  }
}

MutableArrayRef<OpOperand> yielded(Region &region) {
  return region.front().getTerminator()->getOpOperands();
}

void carryOffsets(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    for (auto [first, carried, next, result] :
         llvm::zip_equal(loop.getInitArgsMutable(), loop.getRegionIterArgs(),
                         yielded(loop.getRegion()), op->getResults()))
      carryOffset(op, first.get(), {{&first, first.get()}, {&next, carried}}, {carried, result});
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    // Triton forwards the values in order; the shorter list decides if some were dropped.
    for (auto [first, tested, forwarded, carried, next, result] : llvm::zip(
             op->getOpOperands(), loop.getBeforeArguments(), yielded(loop.getBefore()).drop_front(),
             loop.getAfterArguments(), yielded(loop.getAfter()), op->getResults()))
      carryOffset(op, first.get(), {{&first, first.get()}, {&forwarded, tested}, {&next, carried}},
                  {tested, carried, result});
  } else if (isa<scf::IfOp>(op) && op->getNumResults()) {
    for (auto [ifTrue, ifFalse, result] :
         llvm::zip_equal(yielded(op->getRegion(0)), yielded(op->getRegion(1)), op->getResults())) {
      Value origin = advanceOf(ifTrue.get(), op).origin;
      carryOffset(op, origin, {{&ifTrue, origin}, {&ifFalse, origin}}, {result});
    }
  }
}

/// Moves the blocks among parallel lists of senders and receivers into one buffer each. The values
/// in the control flow are left as i1 placeholders.
void carryInBuffers(Operation *op, ArrayRef<MutableArrayRef<OpOperand>> senders,
                    ArrayRef<ValueRange> receivers) {
  for (auto [index, sample] : llvm::enumerate(receivers.front())) {
    if (!isBlock(sample.getType()))
      continue;
    RankedTensorType type = blockType(sample);
    // Early, as a block may be computed straight into it.
    Builder b(&op->getBlock()->front());
    b.setLoc(op->getLoc());
    Value buffer = b.bufferFor(sample);
    Value placeholder = b.boolean(false);
    for (ValueRange values : receivers) {
      Value receiver = values[index];
      b.setInsertionPointAfterValue(receiver);
      if (!receiver.use_empty())
        receiver.replaceAllUsesWith(ViewOp::create(b, type, buffer));
      receiver.setType(placeholder.getType());
    }
    for (MutableArrayRef<OpOperand> operands : senders) {
      b.setInsertionPoint(operands[index].getOwner());
      CommitOp::create(b, operands[index].get(), buffer);
      operands[index].set(placeholder);
    }
  }
}

void carryInBuffers(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    carryInBuffers(op, {loop.getInitArgsMutable(), yielded(loop.getRegion())},
                   {op->getResults(), loop.getRegionIterArgs()});
  } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
    carryInBuffers(op, {op->getOpOperands(), yielded(loop.getAfter())},
                   {ValueRange(loop.getBeforeArguments())});
    carryInBuffers(op, {yielded(loop.getBefore()).drop_front()},
                   {op->getResults(), loop.getAfterArguments()});
  } else if (isa<scf::IfOp>(op) && op->getNumResults()) {
    carryInBuffers(op, {yielded(op->getRegion(0)), yielded(op->getRegion(1))},
                   {ValueRange(op->getResults())});
  }
}

struct CarryBlocks : impl::CarryBlocksBase<CarryBlocks> {
  void runOnOperation() override {
    getOperation().walk(carryOffsets);
    getOperation().walk(joinAdvances);
    // Otherwise the dead advances would count as uses.
    simplify(getOperation());
    getOperation().walk([](Operation *op) { carryInBuffers(op); });
  }
};

} // namespace
} // namespace mlir::trv
