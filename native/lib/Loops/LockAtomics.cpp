#include "Analysis/Strides.h"
#include "Builder/Builder.h"
#include "Loops/Splitting.h"
#include "Rewriting/Simplify.h"
#include "Target/TargetPass.h"

#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "triton-riscv/Loops/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_LOCKATOMICS
#include "triton-riscv/Loops/Passes.h.inc"

namespace {

/// One of the kernel's atomics, and where fusion has put it.
struct Update {
  /// A `trv.atomic_rmw` or a `trv.atomic_update`.
  Operation *op;
  Value address;
  /// The kernel's argument from which the address is computed.
  Value tensor;
  /// The branch on its mask, and its innermost loop; each if it has one.
  scf::IfOp branch;
  LoopOp row;
  /// All that one turn at the lock covers.
  Operation *whole;
};

/// The value that the only store to its buffer keeps, if `value` is read from there.
Value keptValueOf(Value value) {
  auto load = value.getDefiningOp<LoadOp>();
  BufferOp buffer = load ? bufferOf(load.getAddress()) : nullptr;
  if (!buffer)
    return nullptr;
  Values kept;
  buffer->getBlock()->walk([&](StoreOp store) {
    if (bufferOf(store.getAddress()) == buffer)
      kept.push_back(store.getValue());
  });
  return kept.size() == 1 ? kept.front() : nullptr;
}

Value tensorOf(Value address) {
  DenseSet<Value> seen;
  while (seen.insert(address).second) {
    auto argument = dyn_cast<BlockArgument>(address);
    Operation *owner = address.getParentRegion()->getParentOp();
    auto loop = dyn_cast<scf::ForOp>(owner);
    if (argument && isa<func::FuncOp>(owner))
      return argument;
    if (auto sum = address.getDefiningOp<arith::AddIOp>())
      address = sum.getLhs();
    else if (argument && loop && loop.getTiedLoopInit(argument))
      address = loop.getTiedLoopInit(argument)->get();
    else if (Value kept = keptValueOf(address))
      address = kept;
  }
  return nullptr;
}

std::optional<Update> asUpdate(Operation *op) {
  if (!isa<AtomicRmwOp, AtomicUpdateOp>(op))
    return std::nullopt;
  Update update{op, op->getOperand(0), {}, {}, {}, {}};
  update.tensor = tensorOf(update.address);
  update.whole = update.op;
  update.row = update.op->getParentOfType<LoopOp>();
  if (update.row)
    update.branch = dyn_cast<scf::IfOp>(update.op->getParentOp());
  for (LoopOp loop = update.row; loop; loop = loop->getParentOfType<LoopOp>())
    update.whole = loop;
  bool isOneElement = !update.row;
  if (!update.tensor || (isOneElement && isa<AtomicUpdateOp>(op)) ||
      (update.row && (update.branch ? update.branch : update.op)->getParentOp() != update.row))
    return std::nullopt;
  return update;
}

/// Whether the elements of a row are sure to differ in their cells, and so can share a vector.
bool hasDistinctCells(const Update &update) {
  if (!update.row)
    return false;
  StrideAnalysis analysis(update.row);
  int64_t stride = analysis.constantStride(update.address, StrideAnalysis::Assumed).value_or(0);
  return std::abs(stride) == bytesOf(update.op->getResult(0).getType());
}

Value combine(Builder &b, LLVM::AtomicBinOp kind, Value old, Value value) {
  using Kind = LLVM::AtomicBinOp;
  switch (kind) {
  case Kind::add:
    return b.add(old, value);
  case Kind::fadd:
    return arith::AddFOp::create(b, old, value);
  case Kind::_and:
    return b.bitAnd(old, value);
  case Kind::_or:
    return b.bitOr(old, value);
  case Kind::_xor:
    return arith::XOrIOp::create(b, old, value);
  case Kind::max:
  case Kind::umax:
    return b.maximum(old, value, kind == Kind::max);
  case Kind::min:
  case Kind::umin:
    return b.minimum(old, value, kind == Kind::min);
  default:
    return value;
  }
}

void makePlain(const Update &update) {
  scf::IfOp branch = update.branch;
  Builder b(update.op);
  Value mask = branch ? branch.getCondition() : b.boolean(true);
  Type type = update.op->getResult(0).getType();
  Value old = LoadOp::create(b, type, update.address, mask, b.zero(type), /*isVolatile=*/false,
                             /*scratch=*/false, /*plainSum=*/false);
  auto direct = dyn_cast<AtomicRmwOp>(update.op);
  Value next =
      direct ? combine(b, *LLVM::symbolizeAtomicBinOp(direct.getKind()), old, direct.getValue())
             : b.repeat(update.op->getRegion(0), old).front();
  StoreOp::create(b, next, update.address, mask, /*scratch=*/false);
  update.op->replaceAllUsesWith(ValueRange(old));
  update.op->erase();
  if (!branch)
    return;
  // A lane that is masked off gives zero, as the load now does.
  scf::YieldOp yield = branch.thenYield();
  auto &body = branch.thenBlock()->getOperations();
  branch->getBlock()->getOperations().splice(branch->getIterator(), body, body.begin(),
                                             yield->getIterator());
  branch.replaceAllUsesWith(yield.getOperands());
  branch.erase();
}

struct LockAtomics : TargetPass<impl::LockAtomicsBase<LockAtomics>> {
  using TargetPass::TargetPass;

  void runOnOperation() override {
    for (auto kernel : to_vector(getOperation().getOps<func::FuncOp>()))
      if (std::optional<SmallVector<Update>> updates = findUpdates(kernel)) {
        for (const Update &update : *updates)
          lock(update);
        simplify(kernel);
      }
  }

  /// All that `kernel` writes with atomics, if all can take the lock and that is worth it.
  static std::optional<SmallVector<Update>> findUpdates(func::FuncOp kernel) {
    SmallVector<Update> updates;
    auto visit = [&](Operation *op) {
      if (!writesAtomically(op))
        return WalkResult::advance();
      std::optional<Update> update = asUpdate(op);
      if (!update ||
          llvm::any_of(updates, [&](const Update &other) { return other.whole == update->whole; }))
        return WalkResult::interrupt();
      updates.push_back(*update);
      return WalkResult::advance();
    };
    auto isLarge = [](const Update &update) {
      return elementsOf(update.row) >= CostModel::kFewestLockedCells;
    };
    bool applies = !kernel.walk(visit).wasInterrupted() && llvm::any_of(updates, isLarge);
    return applies ? std::optional(updates) : std::nullopt;
  }

  void lock(const Update &update) {
    Builder b(update.whole);
    bool widens = hasDistinctCells(update);
    Value threads = b.integer(b.getI32Type(),
                              CostModel::mostThreadsAtLock(!update.row || (widens && vectorBits)));
    Value granted = callRuntime(b, kTakeCells, b.getI1Type(), {update.tensor, threads});
    IRMapping copy;
    auto plain = [&] { return Values(b.clone(*update.whole, copy)->getResults()); };
    Values results =
        b.branch(granted, plain, [&] { return Values(b.clone(*update.whole)->getResults()); });
    auto copied = [&](Operation *op) { return op ? copy.lookup(op) : nullptr; };
    b.setInsertionPointAfter(copied(update.whole));
    callRuntime(b, "triton_riscv_give_cells");
    makePlain({copied(update.op),
               copy.lookupOrDefault(update.address),
               {},
               cast_or_null<scf::IfOp>(copied(update.branch)),
               {},
               {}});
    if (widens)
      cast<LoopOp>(copied(update.row)).setParallel(true);
    else if (update.row && vectorBits)
      widenAdjacentCells(cast<LoopOp>(copied(update.row)), copy.lookupOrDefault(update.address),
                         bytesOf(update.op->getResult(0).getType()));
    update.whole->replaceAllUsesWith(results);
    update.whole->erase();
  }
};

} // namespace
} // namespace mlir::trv
