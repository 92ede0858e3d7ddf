#include "Guards.h"
#include "Analysis/Strides.h"

#include <numeric>

namespace mlir::trv {
namespace {
using Predicate = arith::CmpIPredicate;

/// A dot's accumulators: `rows` by `columns` values, each of them `registers` vector registers.
struct Tile {
  int64_t rows, columns, registers;
};

Tile chooseTile(int64_t rows, int64_t columns, Type sum, const Target &target) {
  int64_t rowBits = columns * sum.getIntOrFloatBitWidth();
  if (!target.vectorBits || columns == 1)
    return {std::min<int64_t>(rows, 4), std::gcd<int64_t>(columns, 4), 0};
  int64_t registers = std::clamp<int64_t>(llvm::bit_floor<uint64_t>(rowBits / target.vectorBits), 1,
                                          target.vectorRegisters / 8);
  // One group holds the right operand's row. Only RVV multiplies by a scalar with no broadcast.
  int64_t spare = target.vectorRegisters - registers - !target.scalable;
  int64_t most = std::min<int64_t>(spare / registers, 12);
  return {llvm::divideCeilSigned(rows, llvm::divideCeilSigned(rows, most)), 1, registers};
}

/// The lowest address of a block's elements, and the end of the highest, from its base.
std::pair<Value, Value> reach(Builder &b, const Footprint &footprint, ArrayRef<int64_t> extents,
                              int64_t bytes) {
  Value zero = b.i64(0), low = zero, high = b.i64(bytes);
  for (auto [stride, extent] : llvm::zip_equal(footprint.strides, extents)) {
    Value span = b.mul(stride, b.i64(extent - 1));
    low = b.add(low, b.minimum(span, zero));
    high = b.add(high, b.maximum(span, zero));
  }
  return {low, high};
}

/// Whether both footprints step alike, and so that no two elements share a byte.
Value stepAlike(Builder &b, const Footprint &loaded, const Footprint &stored,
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

Value mayClobber(Builder &b, Operation *store, const Guard &guard, const Footprint &loaded) {
  SmallVector<int64_t> extents = iterationSpace(guard.load);
  int64_t bytes = elementBytes(guard.load);
  auto [loadLow, loadHigh] = reach(b, loaded, extents, bytes);
  auto [storeLow, storeHigh] = reach(b, guard.stored, iterationSpace(store), elementBytes(store));
  Value distance = b.sub(guard.stored.base, loaded.base);
  // The distances that overlap lie strictly between these two.
  Value below = b.sub(loadLow, storeHigh), above = b.sub(loadHigh, storeLow);
  Value differs = b.boolean(true);
  if (guard.elementwise && bytes == elementBytes(store)) {
    Value alike = stepAlike(b, loaded, guard.stored, extents, bytes);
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
  Footprint loaded = evaluator.redirected.try_emplace(load, guard.loaded).first->second;
  SmallVector<int64_t> extents = iterationSpace(load);
  int64_t bytes = elementBytes(load);

  // The copy is contiguous along the same dimension, so that this stride stays a constant.
  SmallVector<int> order = to_vector(llvm::reverse(llvm::seq<int>(extents.size())));
  std::stable_partition(order.begin(), order.end(),
                        [&](int dim) { return constantOf(loaded.strides[dim]) == bytes; });
  Footprint copy{b.bufferFor(load.getResult(0)), loaded.strides};
  for (int dim : order)
    if (constantOf(loaded.strides[dim]) != 0) {
      copy.strides[dim] = b.i64(bytes);
      bytes *= extents[dim];
    }

  auto makeCopy = [&] {
    forEachPoint(b, extents, {b.mark(kParallelAttr), b.mark(kColdAttr)}, [&](Point &point) {
      AffineMap indices = ownIndices(b.getContext(), extents);
      Value element = evaluator.run(b, load, indices, point).front();
      // Elements that share an address share it in the copy too, so only those read may be written.
      auto read = element.getDefiningOp<LoadOp>();
      StoreOp::create(b, element, evaluator.address(b, copy, indices, point), read.getMask(),
                      /*scratch=*/true);
    });
  };
  auto listed = [](const Footprint &footprint) {
    Builder::Values values = footprint.strides;
    values.push_back(footprint.base);
    return values;
  };
  Builder::Values chosen = b.branch(
      b.unlikely(mayClobber(b, store, guard, loaded)), [&] { return makeCopy(), listed(copy); },
      [&] { return listed(loaded); });
  loaded.base = chosen.pop_back_val();
  for (auto [stride, ofCopy, either] : llvm::zip_equal(loaded.strides, copy.strides, chosen))
    if (!constantOf(stride) || constantOf(stride) != constantOf(ofCopy))
      stride = either;
  evaluator.redirected[load] = loaded;
}

void emitDot(Builder &b, Operation *dot, Value buffer, Evaluator &evaluator, const Target &target) {
  constexpr int64_t kUnroll = 4;
  Value lhs = dot->getOperand(0), rhs = dot->getOperand(1), result = dot->getResult(0);
  ArrayRef<int64_t> shape = blockType(result).getShape();
  bool batched = shape.size() == 3;
  int64_t rows = shape[batched], columns = shape.back(), depth = blockType(lhs).getShape().back();
  int64_t unroll = std::gcd(depth, kUnroll);
  Tile tile = chooseTile(rows, columns, blockType(result).getElementType(), target);

  enum { Batch, Column, Row, Depth };
  Point point{{batched ? shape[0] : 1, columns / tile.columns, rows, depth / unroll},
              SmallVector<Value>(4, b.i64(0))};
  auto dim = [&](unsigned position) { return b.getAffineDimExpr(position); };
  auto at = [&](AffineExpr row, AffineExpr column) {
    AffineExpr indices[] = {dim(Batch), row, column};
    return AffineMap::get(4, 0, ArrayRef(indices).drop_front(!batched), b.getContext());
  };
  auto loop = [&](unsigned position, int64_t count, ValueRange initial,
                  function_ref<Builder::Values(ValueRange)> body,
                  ArrayRef<NamedAttribute> marks = {}) {
    auto iteration = [&](Value index, ValueRange carried) {
      point.indices[position] = index;
      point.elements.clear();
      return body(carried);
    };
    return b.blockLoop(count, initial, iteration, marks);
  };

  auto emitTiles = [&](int64_t firstRow, int64_t height, int64_t count) {
    SmallVector<std::pair<AffineExpr, AffineExpr>> cells;
    for (int64_t row = 0; row < height; ++row)
      for (int64_t column = 0; column < tile.columns; ++column)
        cells.emplace_back(dim(Row) * height + firstRow + row, dim(Column) * tile.columns + column);
    auto accumulate = [&](ValueRange carried) {
      Builder::Values sums = carried;
      for (int64_t step = 0; step < unroll; ++step)
        for (auto [sum, cell] : llvm::zip_equal(sums, cells)) {
          AffineExpr k = dim(Depth) * unroll + step;
          Value right = evaluator.element(b, rhs, at(k, cell.second), point);
          Value left = evaluator.element(b, lhs, at(cell.first, k), point);
          sum = MultiplyAddOp::create(b, sum.getType(), left, right, sum);
        }
      return sums;
    };
    loop(Row, count, {}, [&](ValueRange) {
      Builder::Values sums;
      for (auto [row, column] : cells)
        sums.push_back(evaluator.element(b, dot->getOperand(2), at(row, column), point));
      sums = loop(Depth, depth / unroll, sums, accumulate);
      for (auto [sum, cell] : llvm::zip_equal(sums, cells))
        evaluator.store(b, sum, result, buffer, at(cell.first, cell.second), point);
      return Builder::Values();
    });
  };

  SmallVector<NamedAttribute> marks;
  if (tile.registers)
    marks.push_back(b.getNamedAttr(kVectorAttr, b.getI64IntegerAttr(tile.registers)));
  auto emitColumn = [&](ValueRange) {
    emitTiles(0, tile.rows, rows / tile.rows);
    if (int64_t rest = rows % tile.rows)
      emitTiles(rows - rest, rest, 1);
    return Builder::Values();
  };
  loop(Batch, point.extents[Batch], {},
       [&](ValueRange) { return loop(Column, point.extents[Column], {}, emitColumn, marks); });
}

} // namespace mlir::trv
