// Turns every operation on blocks into scalar loop nests, as FusionPlan decides:
//
//   %i = linalg.generic { linalg.index }        scf.for %j {
//   %x = linalg.generic ins(%i) { trv.load }      %x = trv.load ...
//   %y = linalg.generic ins(%x) { arith.negf }    %y = arith.negf %x
//   linalg.generic ins(%i, %y) { trv.store }      trv.store %y ...
//                                               } {trv.extent = 1024, trv.parallel}
//
// A nest's loops follow the block's dimensions, except that a reduced or scanned one is innermost.
#include "Guards.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::trv {
#define GEN_PASS_DEF_FUSE
#include "triton-riscv/Transforms/Passes.h.inc"

namespace {
using Values = Builder::Values;

Values inlineCombiner(Builder &b, Region &combiner, ValueRange first, ValueRange second) {
  IRMapping mapping;
  mapping.map(combiner.getArguments().take_front(first.size()), first);
  mapping.map(combiner.getArguments().drop_front(first.size()), second);
  for (Operation &op : combiner.front().without_terminator())
    b.clone(op, mapping);
  return llvm::map_to_vector(combiner.front().getTerminator()->getOperands(),
                             [&](Value value) { return mapping.lookupOrDefault(value); });
}

/// Emits the nest of one root.
class RootEmitter {
public:
  RootEmitter(Operation *root, FusionPlan &plan, Evaluator &evaluator, const Target &target)
      : b(root), root(root), plan(plan), evaluator(evaluator), target(target),
        extents(iterationSpace(root)), own(ownIndices(root->getContext(), extents)) {}

  void emit() {
    if (!plan.serial.contains(root))
      marks.push_back(b.mark(kParallelAttr));
    for (Value block : root->getResults())
      reserve(block);
    for (Rider rider : plan.riders.lookup(root))
      reserve(rider.block);

    if (isDot(root))
      emitDot(b, root, buffers.lookup(root->getResult(0)), evaluator, target);
    else if (std::optional<Fold> fold = asFold(root))
      emitFold(*fold);
    else if (auto histogram = dyn_cast<HistogramOp>(root))
      emitHistogram(histogram);
    else
      forEachPoint(b, extents, marks, [&](Point &point) { emitElement(point); });
    // Until now the nest's own blocks had to be computed, not read back.
    evaluator.buffers.insert(buffers.begin(), buffers.end());
  }

private:
  void reserve(Value block) {
    if (Value destination = plan.destinations.lookup(block))
      buffers[block] = destination;
    else if (blockType(block).getNumElements() > 1 || isa<HistogramOp>(root))
      buffers[block] = b.bufferFor(block);
  }

  void keep(ValueRange elements, ValueRange blocks, AffineMap indices, Point &point) {
    for (auto [element, block] : llvm::zip_equal(elements, blocks))
      evaluator.store(b, element, block, buffers.lookup(block), indices, point);
  }

  void keepRiders(Point &point) {
    for (Rider rider : llvm::reverse(plan.riders[root]))
      keep(evaluator.element(b, rider.block, rider.indices, point), rider.block, rider.indices,
           point);
  }

  void emitElement(Point &point) {
    keepRiders(point);
    if (auto commit = dyn_cast<CommitOp>(root)) {
      Value element = evaluator.element(b, commit.getBlock(), own, point);
      evaluator.store(b, element, commit.getBlock(), commit.getBuffer(), own, point);
    } else if (auto generic = dyn_cast<linalg::GenericOp>(root)) {
      keep(evaluator.run(b, generic, own, point), root->getResults(), own, point);
    } else {
      keep(evaluator.element(b, root->getResult(0), own, point), root->getResults(), own, point);
    }
  }

  void emitFold(Fold fold) {
    auto withIdentity = dyn_cast<linalg::ReduceOp>(root);
    auto scan = dyn_cast<ScanOp>(root);
    Region &combiner = root->getRegion(0);
    int64_t length = extents[fold.axis];
    AffineMap others = own.dropResult(fold.axis);
    bool anyOrder = withIdentity && laneReduction(&combiner.front().front(), target);

    auto emitRow = [&](Point &point) {
      auto step = [&](Value count, ValueRange running) {
        point.indices[fold.axis] =
            scan && scan.getReverse() ? b.sub(b.i64(length - 1), count) : count;
        keepRiders(point);
        Values elements;
        for (Value input : fold.inputs)
          elements.push_back(evaluator.element(b, input, own, point));
        if (withIdentity)
          return inlineCombiner(b, combiner, elements, running);
        Values next = b.branch(
            b.compare(arith::CmpIPredicate::ne, count, b.i64(0)),
            [&] { return inlineCombiner(b, combiner, running, elements); },
            [&] { return elements; });
        if (scan)
          keep(next, root->getResults(), own, point);
        return next;
      };
      Values initial;
      for (Value input : fold.inputs)
        initial.push_back(withIdentity
                              ? evaluator.element(b, withIdentity.getInits()[0], others, point)
                              : b.zero(blockType(input).getElementType()));
      Values last = b.blockLoop(length, initial, step, ArrayRef(marks).take_front(anyOrder));
      if (!scan)
        keep(last, root->getResults(), others, point);
    };
    forEachPoint(b, extents, marks, emitRow, fold.axis);
  }

  void emitHistogram(HistogramOp op) {
    Value counts = op.getResult(), buffer = buffers.lookup(counts);
    ArrayRef<int64_t> bins = blockType(counts).getShape();
    Type i32 = b.getI32Type();
    Value zero = b.zero(i32);
    forEachPoint(b, bins, b.mark(kParallelAttr), [&](Point &point) {
      keep(zero, counts, ownIndices(b.getContext(), bins), point);
    });
    // Not a block loop: its iterations read what others wrote.
    Value first = b.i64(0), end = b.i64(extents[0]);
    b.loop(first, end, b.i64(1), {}, [&](Value index, ValueRange) {
      Point point{extents, {index}};
      Value bin = evaluator.element(b, op.getInput(), own, point);
      Value valid = b.compare(arith::CmpIPredicate::ult, bin, b.integer(bins[0], i32));
      Value wide = b.resize(bin, b.getI64Type());
      Value address = b.add(buffer, b.mul(wide, b.i64(bytesOf(i32))));
      Value count = LoadOp::create(b, i32, address, valid, zero, false, /*scratch=*/true);
      StoreOp::create(b, b.add(count, b.integer(1, i32)), address, valid, /*scratch=*/true);
      return Values();
    });
  }

  Builder b;
  Operation *root;
  FusionPlan &plan;
  Evaluator &evaluator;
  Target target;
  SmallVector<int64_t> extents;
  AffineMap own;
  SmallVector<NamedAttribute> marks;
  DenseMap<Value, Value> buffers;
};

/// Whether fusion knows `op`. Only Linalg written by hand can hold anything else.
bool isKnown(Operation *op) {
  if (auto generic = dyn_cast<linalg::GenericOp>(op))
    return !generic.getNumReductionLoops() &&
           llvm::none_of(generic.getRegionOutputArgs(), [](Value out) { return !out.use_empty(); });
  auto isShaped = llvm::IsaPred<ShapedType>;
  return isDot(op) || asFold(op) ||
         isa<tensor::EmptyOp, tensor::ExtractOp, linalg::FillOp, HistogramOp, ViewOp, CommitOp>(
             op) ||
         (llvm::none_of(op->getOperandTypes(), isShaped) &&
          llvm::none_of(op->getResultTypes(), isShaped));
}

struct Fuse : impl::FuseBase<Fuse> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    auto check = [](Operation *op) {
      return WalkResult(isKnown(op) ? success() : op->emitOpError("cannot be fused into loops"));
    };
    if (kernel.walk(check).wasInterrupted())
      return signalPassFailure();

    Target target{scalable, vectorBits, vectorRegisters, half};
    Evaluator evaluator;
    FusionPlan plan = planFusion(kernel, evaluator, target);
    DenseMap<Operation *, Value> extracted;
    for (Operation *op : plan.operations) {
      Builder b(op);
      for (const Guard &guard : plan.guards.lookup(op))
        emitGuard(b, op, guard, evaluator);
      if (auto extract = dyn_cast<tensor::ExtractOp>(op))
        extracted[op] = evaluator.extract(b, extract);
      else if (plan.roots.contains(op))
        emitRoot(op, plan, evaluator, target);
    }
    // Last first, as an extracted scalar may stand for a later one.
    for (Operation *op : llvm::reverse(plan.operations)) {
      if (Value scalar = extracted.lookup(op))
        op->getResult(0).replaceAllUsesWith(scalar);
      if (!isa<StoreOp>(op))
        op->erase();
    }
    simplify(kernel);
  }

  void emitRoot(Operation *root, FusionPlan &plan, Evaluator &evaluator, const Target &target) {
    if (remarks && target.vectorBits && plan.serial.contains(root) &&
        ShapedType::getNumElements(iterationSpace(root)) > 1)
      emitRemark(root->getLoc(), "scalar loop: ")
          << (asFold(root) || isa<HistogramOp>(root)
                  ? "each step needs the one before, and there is no other dimension"
                  : "atomics, volatile loads, printing and library calls go one element at a time");
    RootEmitter(root, plan, evaluator, target).emit();
  }
};

} // namespace
} // namespace mlir::trv
