// What upstream's bufferisation needs done first. Both passes choose the plainest code over the
// fastest, as other lowerings are checked against them.

#include "mlir/Dialect/Arith/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"
#include "triton-riscv/Dialect/Trv/Ops.h"
#include "triton-riscv/Stock/Passes.h"

namespace mlir::trv {

#define GEN_PASS_DEF_CARRYINBUFFERS
#define GEN_PASS_DEF_EXPANDTOLOOPS
#include "triton-riscv/Stock/Passes.h.inc"

using Values = SmallVector<Value>;

static Value allocate(ImplicitLocOpBuilder &b, Type block) {
  auto type = cast<RankedTensorType>(block);
  return memref::AllocOp::create(b, MemRefType::get(type.getShape(), type.getElementType()));
}

static Value asBlock(ImplicitLocOpBuilder &b, Value buffer) {
  return bufferization::ToTensorOp::create(b, memref::getTensorTypeFromMemRefType(buffer.getType()),
                                           buffer, /*restrict=*/true, /*writable=*/true);
}

/// Each block that `sender` passes on is copied to a buffer of its own, made before `owner`.
static void send(Operation *sender, Operation *owner) {
  for (OpOperand &operand : sender->getOpOperands()) {
    if (!isa<RankedTensorType>(operand.get().getType()))
      continue;
    ImplicitLocOpBuilder b(owner->getLoc(), owner);
    Value buffer = allocate(b, operand.get().getType());
    b.setInsertionPoint(sender);
    bufferization::MaterializeInDestinationOp::create(b, operand.get(), buffer).setWritable(true);
    operand.set(buffer);
  }
}

/// Each arriving block is copied out at once, so that its buffer is free for the next trip.
static void receive(ValueRange arrivals, Location loc) {
  for (Value arrival : arrivals) {
    if (!isa<RankedTensorType>(arrival.getType()))
      continue;
    ImplicitLocOpBuilder b(loc, arrival.getContext());
    b.setInsertionPointAfterValue(arrival);
    Value buffer = allocate(b, arrival.getType());
    Operation *copy = memref::CopyOp::create(b, arrival, buffer);
    arrival.replaceAllUsesExcept(asBlock(b, buffer), copy);
    arrival.setType(buffer.getType());
  }
}

static Value index(ImplicitLocOpBuilder &b, int64_t value) {
  return arith::ConstantOp::create(b, b.getIndexAttr(value));
}

/// Builds a nest of loops over `shape`, and leaves the builder inside it.
static Values enterLoops(ImplicitLocOpBuilder &b, ArrayRef<int64_t> shape) {
  Values position;
  for (int64_t extent : shape) {
    Value zero = index(b, 0), end = index(b, extent), one = index(b, 1);
    auto loop = scf::ForOp::create(b, zero, end, one);
    position.push_back(loop.getInductionVar());
    b.setInsertionPointToStart(loop.getBody());
  }
  return position;
}

/// Folds each line along `axis` from its first element. A scan keeps every partial result.
static void expandCombination(Operation *op, unsigned axis, bool isScan, bool reverse) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Values buffers;
  for (Type type : op->getResultTypes())
    buffers.push_back(allocate(b, type));
  SmallVector<int64_t> lines(cast<ShapedType>(op->getOperand(0).getType()).getShape());
  int64_t length = lines[axis];
  lines.erase(lines.begin() + axis);
  Values line = enterLoops(b, lines);

  auto at = [&](Value step) {
    Values position = line;
    position.insert(position.begin() + axis,
                    reverse ? arith::SubIOp::create(b, index(b, length - 1), step) : step);
    return position;
  };
  auto read = [&](ValueRange position) {
    Values elements;
    for (Value input : op->getOperands())
      elements.push_back(tensor::ExtractOp::create(b, input, position));
    return elements;
  };
  auto write = [&](ValueRange elements, ValueRange position) {
    for (auto [element, buffer] : llvm::zip(elements, buffers))
      memref::StoreOp::create(b, element, buffer, position);
  };
  auto combine = [&](OpBuilder &, Location, Value step, ValueRange running) {
    Block &combiner = op->getRegion(0).front();
    IRMapping mapping;
    mapping.map(combiner.getArguments().take_front(running.size()), running);
    mapping.map(combiner.getArguments().drop_front(running.size()), read(at(step)));
    for (Operation &inner : combiner.without_terminator())
      b.clone(inner, mapping);
    Values next;
    for (Value result : combiner.getTerminator()->getOperands())
      next.push_back(mapping.lookupOrDefault(result));
    if (isScan)
      write(next, at(step));
    scf::YieldOp::create(b, next);
  };

  Values start = at(index(b, 0)), first = read(start);
  Value one = index(b, 1);
  auto fold = scf::ForOp::create(b, one, index(b, length), one, first, combine);
  write(isScan ? first : Values(fold.getResults()), isScan ? start : line);
  b.setInsertionPoint(op);
  for (auto [result, buffer] : llvm::zip(op->getResults(), buffers))
    result.replaceAllUsesWith(asBlock(b, buffer));
  op->erase();
}

static void expandHistogram(HistogramOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto count = [&](int64_t n) -> Value {
    return arith::ConstantOp::create(b, b.getI32IntegerAttr(n));
  };
  Value counts = allocate(b, op.getType());
  linalg::FillOp::create(b, count(0), counts);
  Value value = tensor::ExtractOp::create(b, op.getInput(),
                                          enterLoops(b, op.getInput().getType().getShape()));
  Value inRange = arith::CmpIOp::create(b, arith::CmpIPredicate::ult, value,
                                        count(op.getType().getNumElements()));
  b.setInsertionPointToStart(scf::IfOp::create(b, inRange, /*withElseRegion=*/false).thenBlock());
  Value bin = arith::IndexCastOp::create(b, b.getIndexType(), value);
  Value before = memref::LoadOp::create(b, counts, bin);
  memref::StoreOp::create(b, arith::AddIOp::create(b, before, count(1)), counts, bin);
  b.setInsertionPoint(op);
  op.replaceAllUsesWith(asBlock(b, counts));
  op.erase();
}

namespace {

struct CarryInBuffers : impl::CarryInBuffersBase<CarryInBuffers> {
  /// Attaching upstream's bufferisation here spares the vector lowering its start-up cost.
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<bufferization::BufferizationDialect, memref::MemRefDialect>();
    arith::registerBufferizableOpInterfaceExternalModels(registry);
    linalg::registerBufferizableOpInterfaceExternalModels(registry);
    scf::registerBufferizableOpInterfaceExternalModels(registry);
    tensor::registerBufferizableOpInterfaceExternalModels(registry);
  }

  void runOnOperation() override {
    // An empty block shared by many results would hold its buffer for the whole kernel.
    SmallVector<tensor::EmptyOp> empties;
    getOperation().walk([&](tensor::EmptyOp empty) { empties.push_back(empty); });
    for (tensor::EmptyOp empty : empties) {
      for (OpOperand &use : llvm::make_early_inc_range(empty->getUses()))
        use.set(OpBuilder(use.getOwner()).clone(*empty)->getResult(0));
      empty.erase();
    }
    SmallVector<Operation *> branches;
    getOperation().walk([&](Operation *op) {
      if (isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op))
        branches.push_back(op);
    });
    for (Operation *op : branches) {
      send(op, op);
      for (Region &region : op->getRegions())
        for (Block &block : region) {
          receive(block.getArguments(), op->getLoc());
          send(block.getTerminator(), op);
        }
      receive(op->getResults(), op->getLoc());
    }
  }
};

struct ExpandToLoops : impl::ExpandToLoopsBase<ExpandToLoops> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (auto reduce = dyn_cast<ReduceOp>(op))
        expandCombination(op, reduce.getAxis(), /*isScan=*/false, /*reverse=*/false);
      else if (auto scan = dyn_cast<ScanOp>(op))
        expandCombination(op, scan.getAxis(), /*isScan=*/true, scan.getReverse());
      else if (auto histogram = dyn_cast<HistogramOp>(op))
        expandHistogram(histogram);
    });
  }
};

} // namespace
} // namespace mlir::trv
