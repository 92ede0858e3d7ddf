#include "Analysis/Strides.h"
#include "Dot/MatrixUnit/TilePacking.h"
#include "Dot/MatrixUnit/WovenStrip.h"
#include "Dot/Strategies.h"

namespace mlir::trv {
namespace {

constexpr int64_t kSumBytes = 4, kPairBytes = 2 * kSumBytes;
/// What one block prefetches beside its sums.
constexpr int64_t kMostResults = 2, kRowsAhead = 2;

/// The columns that one sweep over the rows takes.
int64_t panelOf(const Product &product, MatrixUnit unit) {
  return CostModel::matrixPanel(product.right.extent, WovenStrip::isPossible(product, unit));
}

class MatrixEmitter {
public:
  /// The factors' copies are made by `before`, with room for `capacity` elements of each line.
  MatrixEmitter(Builder &b, Builder &before, const Product &product, MatrixUnit unit,
                int64_t capacity)
      : b(b), product(product), unit(unit), height(MatrixProductOp::kRowTiles * unit.side),
        width(MatrixProductOp::kColumnTiles * unit.side),
        panel(std::clamp(product.right.extent, width, panelOf(product, unit))),
        right(before, product.right, unit, panel, product.batches(), capacity) {
    if (WovenStrip::isPossible(product, unit))
      woven.emplace(before, product, unit, capacity / product.depth(),
                    /*keepsAll=*/panel < product.right.extent);
    else
      left.emplace(before, product.left, unit, height, product.batches(), capacity);
  }

  void pack(Gathered before, Value count) {
    if (woven)
      woven->take(b, before, count);
    else
      left->fill(b, count, product.depth(), before.depth);
    right.fill(b, count, product.depth(), before.depth);
  }

  /// A panel of the right factor stays in the first cache, while strips of the left one pass it.
  /// With `isFirst`, the result starts from zero where that holds, and its first values are not
  /// read. So until the last step, the unit may keep the sums in its own order.
  void multiply(Gathered all, Value isFirst) {
    auto negated = [&](Value flag) {
      return b.compare(arith::CmpIPredicate::eq, flag, b.boolean(false));
    };
    Value adds = isFirst ? negated(isFirst) : b.boolean(true);
    std::optional<int64_t> carried = strideOfCarriedSums();
    if (carried && isFirst)
      pauses = negated(all.isLast);
    rowBytes = carried.value_or(panel * kSumBytes);
    places = buildPlaces();
    Value strip;
    if (!carried)
      strip = BufferOp::create(b, b.getI64Type(), height * rowBytes);
    b.nest(product.batches(), {}, LoopFacts(), [&](ValueRange batch) {
      if (woven && woven->keepsAll)
        inParts(b, product.left, height,
                [&](Value row, Value rows) { woven->weave(b, batch[0], row, rows); });
      inParts(b, product.right, panel, [&](Value column, Value columns) {
        inParts(b, product.left, height, [&](Value row, Value rows) {
          Corner corner{batch[0], row, column};
          if (carried)
            return multiplyStrip(all, corner, rows, columns, carriedSum(corner), adds);
          multiplyStrip(all, corner, rows, columns, strip, b.boolean(false));
          auto finish = [&](bool hasFirstValues) {
            return finishStrip(strip, corner, {rows, columns}, hasFirstValues), Values();
          };
          b.branch(adds, [&] { return finish(true); }, [&] { return finish(false); });
        });
      });
    });
  }

private:
  struct Corner {
    Value batch, row, column;
  };

  void multiplyStrip(Gathered all, Corner corner, Value rows, Value columns, Value sums,
                     Value adds) {
    bool weaves = woven && !woven->keepsAll;
    if (weaves)
      woven->weave(b, corner.batch, corner.row, rows);
    Values lefts = stripAt(corner.batch, corner.row);
    Value blocks = b.quotientUp(columns, b.i64(width));
    b.nest(panel / width, blocks, LoopFacts(), [&](ValueRange block) {
      Value first = b.mul(block[0], b.i64(width));
      Value place = b.add(sums, b.mul(first, b.i64(kSumBytes)));
      Values rights = right.startsOf(b, corner.batch, corner.column);
      for (Value &start : rights)
        start = b.add(start, b.mul(first, b.i64(unit.depth)));
      Values ahead;
      if (product.steps)
        ahead = {place, b.i64(rowBytes)};
      for (ResultBlock result : product.results.take_back(all.isLast ? kMostResults : 0)) {
        result = result.heldUnless(b, all.isLast);
        ahead.append({result.at(b, corner.row, b.add(corner.column, first)), result.rowStride});
      }
      // Each block fetches some rows of the next strip.
      Value next = b.add(b.add(corner.row, b.i64(height)), b.mul(block[0], b.i64(kRowsAhead)));
      for (Value start : weaves ? woven->startsOf(b, corner.batch, next, kRowsAhead) : Values())
        ahead.append({start, b.i64(woven->rowBytes / height)});
      int64_t tileStride = woven ? woven->tileBytes : unit.side * unit.depth;
      MatrixProductOp::create(
          b, lefts, rights, b.quotient(all.depth, b.i64(unit.turn())), place, places, adds, pauses,
          ahead, weaves ? Values() : shareOfNextStrip(corner, block[0], all.depth), nextStride(),
          unit.side, woven ? woven->sliceBytes : left->sliceBytes, tileStride, right.sliceBytes,
          unit.side * rowBytes, product.left.isSigned(), product.right.isSigned());
    });
  }

  Values stripAt(Value batch, Value row) {
    return woven ? woven->planesOf(b, row) : left->startsOf(b, batch, row);
  }

  /// The blocks of a strip fetch the next one in equal parts, so that none waits for the L2.
  int64_t nextStride() const { return height * unit.turn() / (panel / width); }
  Values shareOfNextStrip(Corner corner, Value block, Value depth) {
    Value below = b.add(corner.row, b.i64(height));
    Value isLive = b.compare(arith::CmpIPredicate::ult, below, product.left.live);
    Values starts = stripAt(corner.batch, b.select(isLive, below, b.i64(0)));
    // A woven strip has its tiles one after the other.
    Value share = woven ? b.i64(woven->tileBytes) : b.mul(depth, b.i64(nextStride() / unit.turn()));
    for (Value &start : starts)
      start = b.add(start, b.mul(block, share));
    return starts;
  }

  /// Where the kernel's loop keeps that sum.
  Value carriedSum(Corner at) {
    return product.initial(b, at.batch, at.row, at.column).getDefiningOp<LoadOp>().getAddress();
  }

  /// The distance between the rows of those, if the unit can store whole blocks there.
  std::optional<int64_t> strideOfCarriedSums() {
    if (!product.steps || product.left.extent < height || product.right.extent < width)
      return std::nullopt;
    Builder::InsertionGuard guard(b);
    SmallVector<LoopOp> nest;
    for (int64_t length : {product.batches(), product.left.extent, product.right.extent})
      nest.push_back(b.enterLoop(b.i64(length), length));
    Value address = carriedSum({nest[0].getIndex(), nest[1].getIndex(), nest[2].getIndex()});
    auto strideIn = [&](LoopOp loop) {
      return StrideAnalysis(loop).constantStride(address, StrideAnalysis::Exact);
    };
    bool isDense =
        strideIn(nest[2]) == kSumBytes && strideIn(nest[1]) == product.right.extent * kSumBytes;
    nest[0].erase();
    return isDense ? std::optional(product.right.extent * kSumBytes) : std::nullopt;
  }

  /// For each pair of sums in a row of tiles, its distance from the first one in the buffer.
  Value buildPlaces() {
    int64_t inRow = unit.side / 2, inTile = inRow * unit.side;
    int64_t pairs = inTile * MatrixProductOp::kColumnTiles;
    Value table = BufferOp::create(b, b.getI64Type(), pairs * kSumBytes);
    b.nest(pairs, {}, LoopFacts().inAnyOrder(), [&](ValueRange at) {
      auto number = [&](int64_t value) { return b.integer(b.getI32Type(), value); };
      Value pair = b.convert(at[0], b.getI32Type());
      auto digit = [&](int64_t weight, int64_t values) {
        return b.bitAnd(arith::ShRUIOp::create(b, pair, number(llvm::Log2_64(weight))),
                        number(values - 1));
      };
      Value place = b.mul(digit(1, inRow), number(kPairBytes));
      place = b.add(place, b.mul(digit(inRow, unit.side), number(rowBytes)));
      place = b.add(place, b.mul(digit(inTile, MatrixProductOp::kColumnTiles),
                                 number(unit.side * kSumBytes)));
      b.storeScratch(place, b.add(table, b.mul(at[0], b.i64(kSumBytes))));
    });
    return table;
  }

  void finishStrip(Value sums, Corner corner, ArrayRef<Value> counts, bool adds) {
    Shape extents{std::min(height, product.left.extent), std::min(panel, product.right.extent)};
    b.nest(extents, counts, LoopFacts().inAnyOrder(), [&](ValueRange at) {
      Value place = b.mul(b.add(b.mul(at[0], b.i64(panel)), at[1]), b.i64(kSumBytes));
      Value batch = corner.batch, row = b.add(corner.row, at[0]);
      Value column = b.add(corner.column, at[1]);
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
  TiledFactor right;
  /// One of the two.
  std::optional<TiledFactor> left;
  std::optional<WovenStrip> woven;
  /// Of the sums where the unit stores them.
  int64_t rowBytes = 0;
  Value places, pauses;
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
  int64_t depth = product.depth(),
          capacity = cpu.matrixDepth(depth, panelOf(product, unit) * product.right.planes());
  if (!product.steps || depth < unit.turn()) {
    MatrixEmitter emitter(b, b, product, unit, depth);
    Value count = depth < unit.turn() ? b.i64(unit.turn()) : product.neededDepth(b, unit.turn());
    emitter.pack({b.i64(0), b.i64(0), nullptr}, count);
    return emitter.multiply({b.i64(1), count, nullptr}, nullptr);
  }
  Builder before(product.steps);
  before.setLoc(b.getLoc());
  Value flag = deferClearing(before, product, hasUnit);
  MatrixEmitter emitter(b, before, product, unit, capacity);
  Value count = product.neededDepth(b, unit.turn());
  auto multiply = [&](Gathered all) {
    emitter.multiply(all, flag ? b.loadScratch(flag, b.getI1Type()) : nullptr);
    if (flag)
      b.storeScratch(b.boolean(false), flag);
  };
  auto pack = [&](Gathered before) { emitter.pack(before, count); };
  gatherSteps(b, product.steps, count, capacity / depth, pack, multiply);
}

} // namespace mlir::trv
