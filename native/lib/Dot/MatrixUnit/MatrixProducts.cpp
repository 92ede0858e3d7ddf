#include "Dot/Strategies.h"
#include "Dot/MatrixUnit/TilePacking.h"

namespace mlir::trv {
namespace {

constexpr int64_t kSumBytes = 4, kPairBytes = 2 * kSumBytes;

class MatrixEmitter {
public:
  /// The factors' copies are made by `before`, with room for `capacity` elements of each line.
  MatrixEmitter(Builder &b, Builder &before, const Product &product, MatrixUnit unit,
                int64_t capacity, const CostModel &cpu)
      : b(b), product(product), unit(unit), height(MatrixProductOp::kRowTiles * unit.side),
        width(MatrixProductOp::kColumnTiles * unit.side),
        panel(std::clamp(product.right.extent, width, cpu.matrixPanel())),
        left(before, product.left, unit, height, product.batches(), capacity),
        right(before, product.right, unit, panel, product.batches(), capacity) {}

  void pack(Value count, Value offset) {
    left.fill(b, count, product.depth(), offset);
    right.fill(b, count, product.depth(), offset);
  }

  /// A panel of the right factor stays in the first cache, while strips of the left one pass it.
  /// If `isFirst` holds, the result starts from zero, and its first values are not read.
  void multiply(Value count, Value isFirst) {
    Value turns = b.quotient(count, b.i64(unit.turn())), places = buildPlaces();
    Value sums = BufferOp::create(b, b.getI64Type(), height * panel * kSumBytes);
    b.nest(product.batches(), {}, LoopFacts(), [&](ValueRange batch) {
      inParts(b, product.right, panel, [&](Value column, Value columns) {
        inParts(b, product.left, height, [&](Value row, Value rows) {
          MatrixProductOp::create(
              b, left.startsOf(b, batch[0], row), right.startsOf(b, batch[0], column), turns,
              b.quotient(b.add(columns, b.i64(width - 1)), b.i64(width)), sums, places,
              ahead(batch[0], row, column), unit.side, left.sliceBytes, right.sliceBytes,
              height / 2 * panel * kSumBytes, product.left.isSigned(), product.right.isSigned());
          auto finish = [&](bool adds) {
            return finishStrip(sums, {batch[0], row, column}, {rows, columns}, adds), Values();
          };
          b.branch(isFirst, [&] { return finish(false); }, [&] { return finish(true); });
        });
      });
    });
  }

private:
  /// For each pair of sums in a row of tiles, its distance from the first one in the buffer.
  Value buildPlaces() {
    int64_t inRow = unit.side / 2, inTile = inRow * unit.side;
    int64_t pairs = inTile * MatrixProductOp::kColumnTiles;
    Value places = BufferOp::create(b, b.getI64Type(), pairs * kSumBytes);
    b.nest(pairs, {}, LoopFacts().inAnyOrder(), [&](ValueRange at) {
      auto number = [&](int64_t value) { return b.integer(b.getI32Type(), value); };
      Value pair = b.convert(at[0], b.getI32Type());
      auto digit = [&](int64_t weight, int64_t values) {
        return b.bitAnd(arith::ShRUIOp::create(b, pair, number(llvm::Log2_64(weight))),
                        number(values - 1));
      };
      Value place = b.mul(digit(1, inRow), number(kPairBytes));
      place = b.add(place, b.mul(digit(inRow, unit.side), number(panel * kSumBytes)));
      place = b.add(place, b.mul(digit(inTile, MatrixProductOp::kColumnTiles),
                                 number(unit.side * kSumBytes)));
      b.storeScratch(place, b.add(places, b.mul(at[0], b.i64(kSumBytes))));
    });
    return places;
  }

  /// If the kernel's loop carries the sums: the address of one, and the distance between rows.
  Values ahead(Value batch, Value row, Value column) {
    auto load = product.initial(b, batch, row, column).getDefiningOp<LoadOp>();
    if (!load || !load.getScratch() || !product.steps)
      return {};
    return {load.getAddress(), b.i64(product.right.extent * kSumBytes)};
  }

  void finishStrip(Value sums, ArrayRef<Value> corner, ArrayRef<Value> counts, bool adds) {
    Shape extents{std::min(height, product.left.extent), std::min(panel, product.right.extent)};
    b.nest(extents, counts, LoopFacts().inAnyOrder(), [&](ValueRange at) {
      Value place = b.mul(b.add(b.mul(at[0], b.i64(panel)), at[1]), b.i64(kSumBytes));
      Value batch = corner[0], row = b.add(corner[1], at[0]), column = b.add(corner[2], at[1]);
      Value sum = b.loadScratch(b.add(sums, place), product.sumType());
      if (adds)
        sum = b.add(product.initial(b, batch, row, column), sum);
      product.finish(b, batch, row, column, sum);
    });
  }

  Builder &b;
  const Product &product;
  MatrixUnit unit;
  /// Of the sums that the registers hold; and the columns of those that the buffer does.
  int64_t height, width, panel;
  TiledFactor left, right;
};

} // namespace

bool suitsMatrixUnit(const Product &product, const CostModel &cpu) {
  auto isWhole = [](const Factor &factor) { return llvm::isPowerOf2_64(factor.extent); };
  return cpu.matrixUnit() && product.sumType().isInteger(32) && product.left.type.isInteger(16) &&
         product.left.planes() * product.right.planes() <= 2 &&
         llvm::isPowerOf2_64(product.depth()) && isWhole(product.left) && isWhole(product.right);
}

/// Leaves the clearing of the sums to their first multiplication, if that will come. Gives the
/// address of a flag that says whether it is still to come, or null.
static Value deferClearing(Builder &before, const Product &product, Value hasUnit) {
  scf::ForOp loop = product.steps;
  LoopOp clearing = clearingNest(product.dot, loop);
  if (!clearing)
    return nullptr;
  Value runs =
      before.compare(arith::CmpIPredicate::slt, loop.getLowerBound(), loop.getUpperBound());
  Value clears =
      before.compare(arith::CmpIPredicate::eq, before.bitAnd(hasUnit, runs), before.boolean(false));
  clearing->moveBefore(scf::IfOp::create(before, clears, /*withElseRegion=*/false).thenYield());
  Value flag = BufferOp::create(before, before.getI64Type(), 1);
  before.storeScratch(before.boolean(true), flag);
  return flag;
}

void emitMatrixProducts(Builder &b, const Product &product, Value hasUnit, const CostModel &cpu) {
  MatrixUnit unit = *cpu.matrixUnit();
  int64_t depth = product.depth(), capacity = cpu.matrixDepth(depth, product.right.planes());
  if (!product.steps || depth < unit.turn()) {
    MatrixEmitter emitter(b, b, product, unit, depth, cpu);
    Value count = depth < unit.turn() ? b.i64(unit.turn()) : product.neededDepth(b, unit.turn());
    emitter.pack(count, b.i64(0));
    return emitter.multiply(count, b.boolean(false));
  }
  Builder before(product.steps);
  before.setLoc(b.getLoc());
  Value flag = deferClearing(before, product, hasUnit);
  MatrixEmitter emitter(b, before, product, unit, capacity, cpu);
  Value count = product.neededDepth(b, unit.turn());
  auto multiply = [&](Gathered all) {
    emitter.multiply(all.depth, flag ? b.loadScratch(flag, b.getI1Type()) : b.boolean(false));
    if (flag)
      b.storeScratch(b.boolean(false), flag);
  };
  auto pack = [&](Gathered before) { emitter.pack(count, before.depth); };
  gatherSteps(b, product.steps, count, capacity / depth, pack, multiply);
}

} // namespace mlir::trv
