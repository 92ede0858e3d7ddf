// After this pass no block is an operand or result of the control flow.
//
// A block of integers or pointers that a `for` only advances by a uniform amount becomes its first
// value plus a carried scalar, which keeps its addresses linear. Any other block gets a buffer:
//
//   %r = scf.for iter_args(%a = %x) {      trv.commit %x to %buffer
//     scf.yield %y                    =>   scf.for { %a = trv.view %buffer ... trv.commit %y ... }
//   }                                      %r = trv.view %buffer
#include "Support.h"

#include "mlir/IR/Matchers.h"

namespace mlir::trv {
#define GEN_PASS_DEF_CARRYBLOCKS
#include "triton-riscv/Transforms/Passes.h.inc"

namespace {

bool isBlock(Value value) { return isa<RankedTensorType>(value.getType()); }

/// The amounts added to `carried` to get `next`, if that is all that happens to it.
std::optional<SmallVector<Value>> uniformSteps(Value next, Value carried) {
  SmallVector<Value> steps;
  while (next != carried) {
    auto op = next.getDefiningOp<linalg::GenericOp>();
    if (!op || op.getNumDpsInputs() != 1 || op.getNumResults() != 1 || op.hasIndexSemantics() ||
        !op.getIndexingMapsArray().front().isIdentity())
      return std::nullopt;
    auto sum = op.getBody()->getTerminator()->getOperand(0).getDefiningOp<arith::AddIOp>();
    Value element = op.getBody()->getArgument(0);
    if (!sum || !llvm::is_contained(sum->getOperands(), element))
      return std::nullopt;
    Value step = sum.getLhs() == element ? sum.getRhs() : sum.getLhs();
    if (!hoistValue(step, op))
      return std::nullopt;
    steps.push_back(step);
    next = op.getInputs().front();
  }
  return steps;
}

Value offsetBlock(Builder &b, Value block, Value offset) {
  return b.generic(blockType(block), block, {},
                   [&](ValueRange elements) { return b.add(elements[0], offset); });
}

/// Turns carried value `index` into a scalar offset, in place.
void carryOffset(scf::ForOp loop, unsigned index, ArrayRef<Value> steps) {
  Value first = loop.getInitArgs()[index];
  Type type = blockType(first).getElementType();
  auto restate = [&](Builder &b, Value scalar) {
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(scalar.getUses()));
    scalar.setType(type);
    Value block = offsetBlock(b, first, scalar);
    for (OpOperand *use : uses)
      use->set(block);
  };
  Builder b(loop);
  loop.getInitArgsMutable()[index].set(b.zero(type));
  b.setInsertionPointAfter(loop);
  restate(b, loop.getResult(index));
  Value offset = loop.getRegionIterArg(index);
  b.setInsertionPointToStart(loop.getBody());
  restate(b, offset);
  Operation *yield = loop.getBody()->getTerminator();
  b.setInsertionPoint(yield);
  for (Value step : steps)
    offset = b.add(offset, step);
  yield->setOperand(index, offset);
}

void carryOffsets(scf::ForOp loop) {
  for (auto [index, carried] : llvm::enumerate(loop.getRegionIterArgs()))
    if (isBlock(carried) && isa<IntegerType>(blockType(carried).getElementType()))
      if (auto steps = uniformSteps(loop.getYieldedValues()[index], carried))
        carryOffset(loop, index, *steps);
}

/// A sum that starts at +0 never becomes -0, so adding the zeros past a mask leaves it as it is.
void markPlainSums(scf::ForOp loop) {
  for (auto [first, carried, next] :
       llvm::zip_equal(loop.getInitArgs(), loop.getRegionIterArgs(), loop.getYieldedValues())) {
    auto zeros = first.getDefiningOp<linalg::FillOp>();
    auto update = next.getDefiningOp<linalg::GenericOp>();
    if (!zeros || !update || !matchPattern(zeros.value(), m_PosZeroFloat()))
      continue;
    auto sum = update.getBody()->getTerminator()->getOperand(0).getDefiningOp<arith::AddFOp>();
    for (OpOperand *input : update.getDpsInputOperands())
      if (sum && update.getNumResults() == 1 && input->get() == carried &&
          sum.getLhs() == update.getMatchingBlockArgument(input))
        sum->setAttr(kPlainSumAttr, UnitAttr::get(loop.getContext()));
  }
}

/// Moves the blocks among parallel lists of senders and receivers into one buffer each. The values
/// in the control flow are left as i1 placeholders.
void carryInBuffers(Operation *op, ArrayRef<MutableArrayRef<OpOperand>> senders,
                    ArrayRef<ValueRange> receivers) {
  for (auto [index, sample] : llvm::enumerate(receivers.front())) {
    if (!isBlock(sample))
      continue;
    RankedTensorType type = blockType(sample);
    Builder b(op);
    Value buffer =
        BufferOp::create(b, b.getI64Type(), type.getNumElements() * bytesOf(type.getElementType()));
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

MutableArrayRef<OpOperand> yielded(Region &region) {
  return region.front().getTerminator()->getOpOperands();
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
    getOperation().walk(markPlainSums);
    getOperation().walk(carryOffsets);
    // Otherwise the dead advances would count as uses.
    simplify(getOperation());
    getOperation().walk([](Operation *op) { carryInBuffers(op); });
  }
};

} // namespace
} // namespace mlir::trv
