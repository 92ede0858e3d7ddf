// Emits the loop nests that FusionPlan decides on.
#include "Analysis/IndexMaps.h"
#include "Fusion/FreeBlocks.h"
#include "Fusion/Guards.h"
#include "Rewriting/Simplify.h"
#include "Target/TargetPass.h"
#include "triton-riscv/Fusion/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_FUSE
#include "triton-riscv/Fusion/Passes.h.inc"

namespace {

Values combine(Builder &b, Region &combiner, ValueRange first, ValueRange second) {
  Values arguments = first;
  llvm::append_range(arguments, second);
  return b.repeat(combiner, arguments);
}

/// Emits the nest of one root.
class RootEmitter {
public:
  RootEmitter(Operation *root, FusionPlan &plan, Evaluator &evaluator, const CostModel &cpu)
      : b(root), root(root), plan(plan), evaluator(evaluator), cpu(cpu),
        extents(iterationSpace(root)), own(ownIndices(root->getContext(), extents)) {}

  void emit() {
    facts =
        LoopFacts().independently(!hasOrderedEffect(root)).inAnyOrder(!plan.serial.contains(root));
    for (Value block : root->getResults())
      reserve(block);
    for (Rider rider : plan.riders.lookup(root))
      reserve(rider.block);

    if (isContraction(root))
      emitDot();
    else if (std::optional<Fold> fold = asFold(root))
      emitFold(*fold);
    else if (auto histogram = dyn_cast<HistogramOp>(root))
      emitHistogram(histogram);
    else
      forEachPoint(b, extents, facts, [&](Point &point) { emitElement(point); });
    // Until now the nest's own blocks had to be computed, not read back.
    evaluator.buffers.insert(buffers.begin(), buffers.end());
  }

private:
  void reserve(Value block) {
    if (Value destination = plan.destinations.lookup(block))
      buffers[block] = destination;
    else if (blockType(block).getNumElements() > 1 || isa<HistogramOp>(root) || isContraction(root))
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
    bool anyOrder = withIdentity && laneReduction(&combiner.front().front(), cpu);

    auto emitRow = [&](Point &point) {
      auto step = [&](Value count, ValueRange running) {
        point.indices[fold.axis] =
            scan && scan.getReverse() ? b.sub(b.i64(length - 1), count) : count;
        keepRiders(point);
        Values elements;
        for (Value input : fold.inputs)
          elements.push_back(evaluator.element(b, input, own, point));
        if (withIdentity)
          return combine(b, combiner, elements, running);
        Values next = b.branch(
            b.compare(arith::CmpIPredicate::ne, count, b.i64(0)),
            [&] { return combine(b, combiner, running, elements); }, [&] { return elements; });
        if (scan)
          keep(next, root->getResults(), own, point);
        return next;
      };
      Values initial;
      for (Value input : fold.inputs)
        initial.push_back(withIdentity
                              ? evaluator.element(b, withIdentity.getInits()[0], others, point)
                              : b.zero(blockType(input).getElementType()));
      Values last =
          b.blockLoop(length, initial, step, facts.inAnyOrder(facts.parallel && anyOrder));
      if (!scan)
        keep(last, root->getResults(), others, point);
    };
    forEachPoint(b, extents, facts, emitRow, fold.axis);
  }

  /// Says how to reach the elements, and leaves the loops to trv-lower-dots.
  void emitDot() {
    Value result = root->getResult(0);
    bool batched = extents.size() == 3;
    int64_t depth = shapeOf(root->getOperand(0)).back();
    auto dot =
        DotOp::create(b, {batched ? extents[0] : 1, extents[batched], extents.back(), depth});
    auto indicesOf = [&](Value block) { return ownIndices(b.getContext(), shapeOf(block)); };
    auto pointIn = [&](Value block, ValueRange in) {
      return Point{Shape(shapeOf(block)), in.take_front(3).drop_front(!batched)};
    };
    SmallVector<Type> types(3, b.getI64Type());
    for (unsigned operand = 0; operand < 3; ++operand)
      b.fill(dot->getRegion(operand), types, [&](ValueRange in) {
        Value block = root->getOperand(operand);
        Point point = pointIn(block, in);
        return Values{evaluator.element(b, block, indicesOf(block), point)};
      });
    types.push_back(getElementTypeOrSelf(result));
    b.fill(dot.getEpilogue(), types, [&](ValueRange in) {
      Point point = pointIn(result, in);
      keep(in.back(), result, own, point);
      return Values();
    });
  }

  void emitHistogram(HistogramOp op) {
    Value counts = op.getResult(), buffer = buffers.lookup(counts);
    ArrayRef<int64_t> bins = blockType(counts).getShape();
    Type i32 = b.getI32Type();
    Value zero = b.zero(i32);
    forEachPoint(b, bins, LoopFacts().inAnyOrder(), [&](Point &point) {
      keep(zero, counts, ownIndices(b.getContext(), bins), point);
    });
    b.plainLoop(b.i64(extents[0]), {}, [&](Value index, ValueRange) {
      Point point{extents, {index}};
      Value bin = evaluator.element(b, op.getInput(), own, point);
      Value valid = b.compare(arith::CmpIPredicate::ult, bin, b.integer(i32, bins[0]));
      Value wide = b.convert(bin, b.getI64Type());
      Value address = b.add(buffer, b.mul(wide, b.i64(bytesOf(i32))));
      Value count = LoadOp::create(b, i32, address, valid, zero, /*isVolatile=*/false,
                                   /*scratch=*/true, /*plainSum=*/false);
      b.storeScratch(b.add(count, b.integer(i32, 1)), address, valid);
      return Values();
    });
  }

  Builder b;
  Operation *root;
  FusionPlan &plan;
  Evaluator &evaluator;
  const CostModel &cpu;
  Shape extents;
  AffineMap own;
  LoopFacts facts;
  DenseMap<Value, Value> buffers;
};

/// Whether fusion knows `op`. Only Linalg written by hand can hold anything else.
bool isKnown(Operation *op) {
  if (auto generic = dyn_cast<linalg::GenericOp>(op))
    return !generic.getNumReductionLoops() &&
           llvm::none_of(generic.getRegionOutputArgs(), [](Value out) { return !out.use_empty(); });
  auto isShaped = llvm::IsaPred<ShapedType>;
  return isContraction(op) || asFold(op) ||
         isa<tensor::EmptyOp, tensor::ExtractOp, linalg::FillOp, HistogramOp, ViewOp, CommitOp>(
             op) ||
         (llvm::none_of(op->getOperandTypes(), isShaped) &&
          llvm::none_of(op->getResultTypes(), isShaped));
}

struct Fuse : TargetPass<impl::FuseBase<Fuse>> {
  using TargetPass::TargetPass;

  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    auto check = [](Operation *op) {
      return WalkResult(isKnown(op) ? success() : op->emitOpError("cannot be fused into loops"));
    };
    if (kernel.walk(check).wasInterrupted())
      return signalPassFailure();

    CostModel cpu = costModel();
    Evaluator evaluator(findFreeBlocks(kernel));
    FusionPlan plan = planFusion(kernel, evaluator, buildFootprints(kernel, evaluator), cpu);
    DenseMap<Operation *, Value> extracted;
    for (Operation *op : plan.operations) {
      Builder b(op);
      for (const Guard &guard : plan.guards.lookup(op))
        emitGuard(b, op, guard, evaluator);
      if (auto extract = dyn_cast<tensor::ExtractOp>(op))
        extracted[op] = evaluator.extract(b, extract);
      else if (plan.roots.contains(op))
        emitRoot(op, plan, evaluator, cpu);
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

  void emitRoot(Operation *root, FusionPlan &plan, Evaluator &evaluator, const CostModel &cpu) {
    if (remarks && cpu.vectorBits && plan.serial.contains(root) &&
        ShapedType::getNumElements(iterationSpace(root)) > 1)
      emitRemark(root->getLoc(), "scalar loop: ")
          << (asFold(root) || isa<HistogramOp>(root)
                  ? "each step needs the one before, and there is no other dimension"
                  : "atomics, volatile loads, printing and library calls go one element at a time");
    RootEmitter(root, plan, evaluator, cpu).emit();
  }
};

} // namespace
} // namespace mlir::trv
