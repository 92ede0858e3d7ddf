#include "Fusion/Guards.h"

#include "Analysis/IndexMaps.h"

namespace mlir::trv {
namespace {
using Predicate = arith::CmpIPredicate;

/// The lowest address of a block's elements, and the end of the highest, from its base.
std::pair<Value, Value> rangeOf(Builder &b, const LinearForm &addresses, ArrayRef<int64_t> extents,
                                int64_t bytes) {
  Values lasts = llvm::map_to_vector(extents, [&](int64_t extent) { return b.i64(extent - 1); });
  auto [low, high] = reach(b, addresses.strides, lasts);
  return {low, b.add(high, b.i64(bytes))};
}

/// Whether both footprints step alike, and so that no two elements share a byte.
Value stepAlike(Builder &b, const LinearForm &loaded, const LinearForm &stored,
                ArrayRef<int64_t> extents, int64_t bytes) {
  Value alike = b.boolean(true), covered = b.i64(bytes);
  for (int dim = extents.size() - 1; dim >= 0; --dim) {
    if (extents[dim] == 1)
      continue;
    Value stride = stored.strides[dim];
    alike = b.bitAnd(alike, b.compare(Predicate::eq, loaded.strides[dim], stride));
    alike = b.bitAnd(alike, b.compare(Predicate::sge, stride, covered));
    covered = b.mul(stride, b.i64(extents[dim]));
  }
  return alike;
}

int64_t elementBytes(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  return accessBytes(generic ? soleAccess(generic) : op);
}

Value mayClobber(Builder &b, Operation *store, const Guard &guard, const LinearForm &loaded) {
  Shape extents = iterationSpace(guard.load);
  int64_t bytes = elementBytes(guard.load);
  const LinearForm &stored = guard.stored.addresses;
  auto [loadLow, loadHigh] = rangeOf(b, loaded, extents, bytes);
  auto [storeLow, storeHigh] = rangeOf(b, stored, iterationSpace(store), elementBytes(store));
  Value distance = b.sub(stored.base, loaded.base);
  // The distances that overlap lie strictly between these two.
  Value below = b.sub(loadLow, storeHigh), above = b.sub(loadHigh, storeLow);
  Value differs = b.boolean(true);
  if (guard.elementwise && bytes == elementBytes(store)) {
    Value alike = stepAlike(b, loaded, stored, extents, bytes);
    // A single loop runs upwards, so its stores may trail its loads by any distance.
    if (llvm::count(extents, 1) + 1 == int(extents.size()))
      below = b.select(alike, b.i64(0), below);
    else
      differs = b.select(alike, b.compare(Predicate::ne, distance, b.i64(0)), differs);
  }
  Value first = b.add(below, b.i64(1));
  Value past = b.sub(distance, first);
  return b.bitAnd(b.compare(Predicate::ult, past, b.sub(above, first)), differs);
}

} // namespace

void emitGuard(Builder &b, Operation *store, const Guard &guard, Evaluator &evaluator) {
  linalg::GenericOp load = guard.load;
  // An earlier guard has settled any doubt of the load's own.
  auto earlier = evaluator.redirected.find(load);
  bool isFirst = earlier == evaluator.redirected.end();
  LinearForm loaded = isFirst ? guard.loaded.addresses : earlier->second;
  Value doubtful =
      b.bitOr(guard.stored.doubtful, isFirst ? guard.loaded.doubtful : b.boolean(false));
  Shape extents = iterationSpace(load);
  int64_t bytes = elementBytes(load);

  // The copy has the load's least stride, if that is small, so that it stays a constant.
  auto strideIs = [&](int64_t wanted) {
    return [&, wanted](int dim) { return constantOf(loaded.strides[dim]) == wanted; };
  };
  SmallVector<int> order = to_vector(llvm::reverse(llvm::seq<int>(extents.size())));
  if (llvm::none_of(order, strideIs(bytes)) && llvm::any_of(order, strideIs(2 * bytes)))
    bytes *= 2;
  std::stable_partition(order.begin(), order.end(), strideIs(bytes));
  LinearForm copy{BufferOp::create(b, load.getLoc(), b.getI64Type(),
                                   ShapedType::getNumElements(extents) * bytes),
                  loaded.strides};
  for (int dim : order)
    if (constantOf(loaded.strides[dim]) != 0) {
      copy.strides[dim] = b.i64(bytes);
      bytes *= extents[dim];
    }

  auto makeCopy = [&] {
    forEachPoint(b, extents, LoopFacts().inAnyOrder().seldom(), [&](Point &point) {
      AffineMap indices = ownIndices(b.getContext(), extents);
      Value element = evaluator.run(b, load, indices, point).front();
      // Elements that share an address share it in the copy too, so only those read may be written.
      auto read = element.getDefiningOp<LoadOp>();
      b.storeScratch(element, Evaluator::address(b, copy, indices, point), read.getMask());
    });
  };
  auto listed = [](const LinearForm &form) {
    Values values = form.strides;
    values.push_back(form.base);
    return values;
  };
  Value unsafe = b.bitOr(mayClobber(b, store, guard, loaded), doubtful);
  Values chosen = b.branch(
      b.unlikely(unsafe), [&] { return makeCopy(), listed(copy); }, [&] { return listed(loaded); });
  loaded.base = chosen.pop_back_val();
  for (auto [stride, ofCopy, either] : llvm::zip_equal(loaded.strides, copy.strides, chosen))
    if (!constantOf(stride) || constantOf(stride) != constantOf(ofCopy))
      stride = either;
  evaluator.redirected[load] = loaded;
}

} // namespace mlir::trv
