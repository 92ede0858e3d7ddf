#include "Dot/Strategies.h"

namespace mlir::trv {
namespace {

/// A corner of the result: the batch, and the first row and column of a tile.
struct Corner {
  Value batch, row, column;
};

class TileEmitter {
public:
  TileEmitter(DotOp dot, const CostModel &cpu)
      : b(dot), dot(dot), extents(dot.getExtents()),
        sumBits(dot.getSumType().getIntOrFloatBitWidth()),
        tile(cpu.chooseTile(extents[DotOp::Row], extents[DotOp::Column], extents[DotOp::Depth],
                            sumBits)) {}

  void emit() {
    forEach(extents[DotOp::Batch], 1, [&](Value batch) {
      forEach(extents[DotOp::Column], tile.columns, [&](Value column) {
        if (tile.registers) {
          auto loop = cast<LoopOp>(b.getInsertionBlock()->getParentOp());
          loop.setVector(true);
          loop.setWidth(ArrayRef{int32_t(tile.registers), int32_t(sumBits)});
        }
        int64_t rows = extents[DotOp::Row], rest = rows % tile.rows;
        forEach(rows, tile.rows, [&](Value row) { emitTile({batch, row, column}, tile.rows); });
        if (rest)
          emitTile({batch, b.i64(rows - rest), column}, rest);
      });
    });
  }

private:
  /// Runs `body` at the start of each whole stretch of `size` in `extent`.
  void forEach(int64_t extent, int64_t size, function_ref<void(Value)> body) {
    auto iteration = [&](Value index, ValueRange) {
      body(b.mul(index, b.i64(size)));
      return Values();
    };
    b.blockLoop(extent / size, {}, iteration, LoopFacts().independently());
  }

  Values countFrom(Value first, int64_t count) {
    return llvm::map_to_vector(llvm::seq(count), [&](int64_t n) { return b.add(first, b.i64(n)); });
  }

  Value element(Region &region, Value batch, Value row, Value column) {
    return b.repeat(region, {batch, row, column}).front();
  }

  void emitTile(Corner corner, int64_t height) {
    Values rows = countFrom(corner.row, height), columns = countFrom(corner.column, tile.columns);
    Values sums;
    for (Value row : rows)
      for (Value column : columns)
        sums.push_back(element(dot.getInitial(), corner.batch, row, column));

    auto accumulate = [&](Value index, ValueRange carried) {
      Values next = carried;
      for (Value k : countFrom(b.mul(index, b.i64(tile.depth)), tile.depth))
        addOuterProduct(next, corner.batch, rows, columns, k);
      return next;
    };
    sums = b.blockLoop(extents[DotOp::Depth] / tile.depth, sums, accumulate,
                       LoopFacts().independently());

    const Value *sum = sums.begin();
    for (Value row : rows)
      for (Value column : columns)
        b.repeat(dot.getEpilogue(), {corner.batch, row, column, *sum++});
  }

  void addOuterProduct(Values &sums, Value batch, ValueRange rows, ValueRange columns, Value k) {
    Values rights;
    for (Value column : columns)
      rights.push_back(element(dot.getRhs(), batch, k, column));
    Value *sum = sums.begin();
    for (Value row : rows) {
      Value left = element(dot.getLhs(), batch, row, k);
      for (Value right : rights) {
        *sum = MultiplyAddOp::create(b, sum->getType(), left, right, *sum);
        ++sum;
      }
    }
  }

  Builder b;
  DotOp dot;
  ArrayRef<int64_t> extents;
  unsigned sumBits;
  Tile tile;
};

} // namespace

void emitOuterProducts(DotOp dot, const CostModel &cpu) { TileEmitter(dot, cpu).emit(); }

} // namespace mlir::trv
