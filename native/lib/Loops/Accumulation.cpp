#include "Loops/Accumulation.h"

#include "Rewriting/Simplify.h"

namespace mlir::trv {
namespace {

/// The loops of a perfect nest without a reduction, or none.
SmallVector<LoopOp> perfectNest(LoopOp outermost) {
  SmallVector<LoopOp> nest{outermost};
  while (auto inner = dyn_cast<LoopOp>(nest.back().getBody()->front())) {
    if (!isa<YieldOp>(inner->getNextNode()))
      return {};
    nest.push_back(inner);
  }
  auto isPlain = [](LoopOp loop) {
    return loop.getParallel() && !loop.getCold() && !loop.getNumResults();
  };
  auto isStraight = [](Operation &op) {
    return addressOperand(&op) || (isPureScalar(&op) && !isa<LoopOp>(op));
  };
  bool isPerfect = llvm::all_of(nest, isPlain) && llvm::all_of(*nest.back().getBody(), isStraight);
  return isPerfect ? nest : SmallVector<LoopOp>();
}

/// Whether a value inside `nest` follows from its indices, and from what lies outside `loop`.
bool isSameInEachStep(Value value, scf::ForOp loop, LoopOp nest) {
  Operation *op = value.getDefiningOp();
  if (!op || !isInside(value, loop))
    return isInside(value, nest) || !isInside(value, loop);
  return isa<arith::AddIOp, arith::MulIOp>(op) &&
         llvm::all_of(op->getOperands(),
                      [&](Value operand) { return isSameInEachStep(operand, loop, nest); });
}

bool updatesInPlace(const Accumulation &found, DenseMap<Operation *, StoreOp> &stores) {
  Block &body = *LoopOp(found.nest.back()).getBody();
  for (StoreOp store : body.getOps<StoreOp>()) {
    BufferOp buffer = bufferOf(store.getAddress());
    if (!buffer || !constantOf(store.getMask()).value_or(0) ||
        !stores.try_emplace(buffer, store).second ||
        !isSameInEachStep(store.getAddress(), found.loop, found.nest.front()))
      return false;
  }
  return !stores.empty() && llvm::all_of(body.getOps<LoadOp>(), [&](LoadOp load) {
    StoreOp store = stores.lookup(bufferOf(load.getAddress()));
    return !store || (load.getAddress() == store.getAddress() && load->isBeforeInBlock(store));
  });
}

LogicalResult findIncrements(Accumulation &found) {
  scf::ForOp loop = found.loop;
  for (auto [position, carried, next] :
       llvm::enumerate(loop.getRegionIterArgs(), loop.getYieldedValues())) {
    if (carried.use_empty() && loop.getResult(position).use_empty())
      continue;
    auto sum = next.getDefiningOp<arith::AddIOp>();
    if (!sum || !llvm::is_contained(sum->getOperands(), carried) ||
        !hoistValue(otherOperand(sum, carried), loop))
      return failure();
    found.increments.emplace_back(position, otherOperand(sum, carried));
  }
  return success();
}

/// Looks at the nests right in front of the loop, for those that store constants in its blocks.
void findFills(Accumulation &found, const DenseMap<Operation *, StoreOp> &stores) {
  DenseMap<Operation *, Value> starts;
  auto hasSameBounds = [](LoopOp a, LoopOp b) {
    return a.getLength() == b.getLength() && isSameScalar(a.getUpper(), b.getUpper());
  };
  for (Operation *op = found.loop->getPrevNode(); op; op = op->getPrevNode()) {
    if (isPureScalar(op))
      continue;
    SmallVector<LoopOp> nest =
        isa<LoopOp>(op) ? perfectNest(cast<LoopOp>(op)) : SmallVector<LoopOp>();
    if (nest.empty() || !llvm::all_of_zip(nest, found.nest, hasSameBounds))
      break;
    auto filling = nest.back().getBody()->getOps<StoreOp>();
    auto isFill = [&](StoreOp store) {
      StoreOp update = stores.lookup(bufferOf(store.getAddress()));
      return update && !starts.contains(update) && constantOf(store.getMask()).value_or(0) &&
             !isInside(store.getValue(), op);
    };
    if (!llvm::all_of(filling, isFill))
      break;
    for (StoreOp store : filling)
      starts[stores.lookup(bufferOf(store.getAddress()))] = store.getValue();
    found.fills.push_back(nest.front());
  }
  for (StoreOp store : found.nest.back().getBody()->getOps<StoreOp>())
    found.starts.push_back(starts.lookup(store));
}

} // namespace

std::optional<Accumulation> findAccumulation(scf::ForOp loop) {
  Accumulation found{loop, {}, {}, {}, {}};
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (isPureScalar(&op) || (isa<BufferOp>(op) && op.use_empty()))
      continue;
    if (!found.nest.empty() || !isa<LoopOp>(op))
      return std::nullopt;
    found.nest = perfectNest(cast<LoopOp>(op));
    if (found.nest.empty())
      return std::nullopt;
  }
  DenseMap<Operation *, StoreOp> stores;
  auto hasFixedBound = [&](LoopOp dimension) { return hoistValue(dimension.getUpper(), loop); };
  if (found.nest.empty() || !isa<IntegerType>(loop.getStep().getType()) ||
      !updatesInPlace(found, stores) || !llvm::all_of(found.nest, hasFixedBound) ||
      failed(findIncrements(found)))
    return std::nullopt;
  findFills(found, stores);
  return found;
}

} // namespace mlir::trv
