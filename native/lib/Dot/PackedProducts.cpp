#include "Dot/Steps/Lookahead.h"
#include "Dot/Steps/Replay.h"
#include "Dot/Steps/RowTable.h"
#include "Dot/Tiles.h"

#include <numeric>

namespace mlir::trv {
namespace {

/// Whether the right factor lies as well as a copy would.
bool isRightReady(const Product &product) {
  const Factor &right = product.right;
  return (right.isDense && product.left.extent <= CostModel::kMostRowsInPlace) ||
         (right.isAtHand && right.isAdjacentAcross);
}

/// If `element` is a plain load from the arena, prefetches from there, and leaves it unused. It may
/// be past the live rows, and is never run.
void prefetchInstead(Builder &b, Value element, int64_t bytes) {
  auto load = element.getDefiningOp<LoadOp>();
  if (load && load.getScratch() && load->use_empty())
    b.prefetch(load.getAddress(), bytes);
}

/// Of the rows that come next: this tile's in the next stretch, or the next tile's in the first.
void prefetchStarts(Builder &b, const RowTable &table, TileEmitter &tile, Value stretch,
                    Value count) {
  Value next = b.add(stretch, b.i64(1)), below = b.add(tile.rows.back(), b.i64(1));
  Value goesOn = b.compare(arith::CmpIPredicate::ult, next, count);
  below = b.select(b.compare(arith::CmpIPredicate::ult, below, table.plain.live), below, b.i64(0));
  for (Value start : table.startsOf(b, b.select(goesOn, next, b.i64(0)), tile.batch,
                                    b.select(goesOn, tile.rows[0], below), tile.rows.size()))
    PrefetchOp::create(b, start);
}

/// Adds the products of all stretches to a tile. With a `prefetch`, the rows are prefetched too.
void addRowsInPlace(Builder &b, const Product &product, const RowTable &table, TileEmitter &tile,
                    int64_t unroll, const TileEmitter::Operand &right,
                    TileEmitter::Prefetch prefetch) {
  Value count = table.stretches(b);
  tile.repeat(count, table.steps, [&](Value stretch) {
    Value offset = table.offsetOf(b, stretch), end = table.offsetOf(b, b.add(stretch, b.i64(1)));
    Values starts = table.startsOf(b, stretch, tile.batch, tile.rows[0], tile.rows.size());
    if (prefetch)
      prefetchStarts(b, table, tile, stretch, count);
    auto prefetchRows = [&](Value turn, size_t part) {
      prefetch(b.add(b.quotient(offset, b.i64(unroll)), turn), part);
      // Late in the turn, when those first lines have come; and so far ahead that none is skipped.
      size_t line = part - (unroll / 2 * starts.size());
      if (line >= starts.size())
        return;
      Value address = b.add(starts[line], b.mul(turn, b.i64(unroll * bytesOf(table.plain.type))));
      PrefetchOp::create(b, b.add(address, b.i64(3 * CostModel::kLineBytes / 2)));
    };
    auto leftAt = [&](size_t line, Value k, int64_t later) {
      return product.left.inRun(b, starts[line], b.add(k, b.i64(later)));
    };
    auto rightAt = [&](size_t line, Value k, int64_t later) {
      return right(line, b.add(offset, k), later);
    };
    Value turns = atLeastOnce(b, b.quotient(b.sub(end, offset), b.i64(unroll)));
    int64_t most = table.steps * product.depth() / unroll;
    tile.add({b.i64(0), turns, most, unroll, LoopFacts().independently()}, leftAt, rightAt,
             prefetch ? TileEmitter::Prefetch(prefetchRows) : nullptr);
  });
}

/// Outer products over up to `steps` steps of the kernel's loop.
class PackedEmitter {
public:
  /// What lasts from one step to the next is made by `before`.
  PackedEmitter(Builder &b, Builder &before, const Product &product, Tile tile, int64_t steps,
                const CostModel &cpu)
      : b(b), product(product), tile(tile), steps(steps), capacity(steps * product.depth()),
        width{tile.registers, product.sumType().getIntOrFloatBitWidth()},
        lanes(std::min(cpu.tunedLanes(width), product.right.extent)), cpu(cpu),
        count(product.neededDepth(b, tile.depth)) {
    const Factor &left = product.left, &right = product.right;
    if (tile.registers && RowTable::isPossible(product))
      rowsInPlace.emplace(before, product, steps, cpu.crowdedStride(left.extent));
    else if (!left.isAtHand)
      rows.emplace(before, left, product.batches(), capacity, !left.isAdjacentAcross);
    if (isRightReady(product))
      return;
    if (!tile.registers) {
      columns.emplace(before, right, product.batches(), capacity, /*linesWhole=*/false);
      return;
    }
    if (steps > 1 && Replay::isPossible(product, right))
      replay.emplace(before, product, right, steps, /*numbers=*/2);
    panels.emplace(before, right, product.batches(), capacity, width,
                   /*keepsAll=*/steps > 1 && !replay, cpu);
  }

  void run() {
    gatherSteps(
        b, product.steps, count, steps, [&](Gathered before) { take(before); },
        [&](Gathered gathered) {
          all = gathered;
          b.nest(product.batches(), {}, LoopFacts(), [&](ValueRange batch) { multiply(batch[0]); });
        });
  }

private:
  void take(Gathered before) {
    if (rowsInPlace)
      rowsInPlace->take(b, before, count);
    if (rows)
      rows->fill(b, count, product.depth(), before.depth);
    if (columns)
      columns->fill(b, count, product.depth(), before.depth);
    if (replay)
      return replay->record(b, before.steps, {count, before.depth});
    if (panels && panels->keepsAll)
      b.nest(product.batches(), {}, LoopFacts(), [&](ValueRange batch) {
        panels->forPanels(b, batch[0], [&](const Panel &panel) {
          fill(panel, product.right, count, before.depth);
        });
      });
  }

  void multiply(Value batch) {
    if (panels)
      return panels->forPanels(b, batch, [&](const Panel &panel) { multiply(panel); });
    forTilesOfColumns(b, product, tile, /*fixesWidth=*/true, [&](ValueRange some) {
      forTiles(batch, some, [&](TileEmitter &one) {
        multiply(one, one.rightFrom(columns ? columns->reach() : inPlace(product.right)));
      });
    });
  }

  /// A panel that is packed only now needs no room in the second cache.
  void multiply(const Panel &panel) {
    if (replay) {
      b.nest(steps, all.steps, LoopFacts(), [&](ValueRange step) {
        Replay::Step one = replay->at(b, step[0]);
        fill(panel, one.factor, one.numbers[0], one.numbers[1]);
      });
    } else if (!panels->keepsAll) {
      fill(panel, product.right, count, b.i64(0));
    }
    if (cpu.prefetches() && !panels->keepsAll)
      nextPanel = panelOf(b, replay ? replay->at(b, b.i64(0)).factor : product.right, capacity,
                          b.add(panel.first, panel.lines), lanes);
    panels->forLines(b, isPadded() ? panels->whole(panel) : panel, [&](Value column, Value start) {
      forTiles(panel.batch, column, [&](TileEmitter &one) {
        // What the arena has there may be a subnormal number, which is slow.
        if (isPadded())
          one.clearUnless(b.compare(arith::CmpIPredicate::ult, column, product.right.live));
        multiply(one, [&](size_t, Value k, int64_t later) { return inPanel(start, k, later); });
      });
    });
  }

  /// A fixed vector must be full, or else its lanes go one by one. Sums that the kernel's loop
  /// carries have room for a whole last panel.
  bool isPadded() const {
    return !cpu.scalable && product.steps && product.right.extent % lanes == 0 &&
           constantOf(product.right.live) != product.right.extent;
  }

  void fill(const Panel &panel, const Factor &step, Value elements, Value offset) {
    if (isPadded())
      panels->clearIfPartial(b, panel, elements, offset);
    panels->fill(b, panel, step, elements, product.depth(), offset);
  }

  Value inPanel(Value start, Value k, int64_t later) {
    // Each address follows from the last, so that they share a register.
    Value address = panels->addressOf(b, start, k);
    while (later--)
      address = panels->addressOf(b, address, b.i64(1));
    Value element = b.loadScratch(address, product.right.type);
    // What passes through the first cache pushes some of the panel out.
    if (cpu.prefetches() && overflowsFirstCache())
      b.prefetch(b.add(address, b.i64(cpu.prefetchDistance())),
                 lanes * bytesOf(product.right.type));
    return element;
  }

  void forTiles(Value batch, ValueRange some, function_ref<void(TileEmitter &)> body) {
    int64_t rest = constantOf(product.left.live).value_or(product.left.extent) % tile.rows;
    forTilesOfRows(b, product, {tile.rows, std::max<int64_t>(rest, 1), 1}, batch, some, body);
  }

  void multiply(TileEmitter &one, const TileEmitter::Operand &right) {
    bool isFull = int64_t(one.rows.size()) == tile.rows;
    SmallVector<Fetch> fetches;
    auto prefetchPart = [&](Value turn, size_t part) {
      // Apart, so that few lines are outstanding at once.
      constexpr size_t kApart = 3;
      if (part % kApart == 0 && part / kApart < fetches.size())
        fetches[part / kApart].emit(b, turn);
      if (isFull && part == kApart * fetches.size())
        prefetchNextTile(one, turn);
    };
    TileEmitter::Prefetch prefetch;
    if (cpu.prefetches() && tile.registers) {
      prefetch = prefetchPart;
      fetches = isFull ? fetchesOf(one) : SmallVector<Fetch>();
    }
    one.loadsAhead = cpu.loadsAhead();
    // The few rows that are left over are not worth much code.
    int64_t unroll = isFull ? tile.depth : std::gcd(tile.depth, 2);
    if (rowsInPlace)
      return addRowsInPlace(b, product, *rowsInPlace, one, unroll, right, prefetch);
    Value turns = atLeastOnce(b, b.quotient(all.depth, b.i64(unroll)));
    one.add({b.i64(0), turns, capacity / unroll, unroll, LoopFacts().independently()},
            one.leftFrom(leftInArena()), right, prefetch);
  }

  Reach leftInArena() const { return rows ? rows->reach() : inPlace(product.left); }

  /// A tile's part of what will be read from memory next, or written there.
  SmallVector<Fetch> fetchesOf(TileEmitter &one) {
    SmallVector<Fetch> fetches;
    if (product.batches() > 1)
      return fetches;
    int64_t tiles = product.left.extent / tile.rows;
    Value row = one.rows[0], column = one.columns[0], number = b.quotient(row, b.i64(tile.rows));
    auto add = [&](std::optional<Runs> runs) {
      if (auto part = runs && tiles ? partOf(b, *runs, number, tiles, capacity / tile.depth, cpu)
                                    : std::nullopt)
        fetches.push_back(*part);
    };
    auto shareOf = [&](const Factor &factor) {
      return shareOfNextSteps(b, factor, capacity, column, lanes, product.right.extent);
    };
    // Rows that stay in place are prefetched as they are used.
    if (!rowsInPlace)
      add(shareOf(product.left));
    add(nextPanel ? nextPanel : shareOf(product.right));
    for (ResultBlock block : product.results) {
      block = block.heldUnless(b, all.isLast);
      fetches.push_back(
          {{block.at(b, row, column), block.rowStride, 1, lanes * block.bytes}, block.rowStride});
    }
    return fetches;
  }

  bool overflowsFirstCache() const {
    int64_t height = product.left.extent, length = product.right.extent;
    int64_t bytes = ((height + lanes) * capacity * bytesOf(product.left.type)) +
                    (height * length * bytesOf(product.sumType()));
    return !cpu.fitsFirstCache(product.batches() * bytes) && height > 2 * tile.rows;
  }

  /// Brings a part of the next tile's sums and left factor back from the second cache.
  void prefetchNextTile(TileEmitter &one, Value turn) {
    if (!overflowsFirstCache())
      return;
    // Each turn takes one row, so that the addresses only step.
    Value next = b.add(one.rows[0], b.i64(tile.rows));
    prefetchInstead(b, product.initial(b, one.batch, b.add(next, turn), one.columns[0]),
                    lanes * bytesOf(product.sumType()));
    // Rows in the arena lie one after another, so the next tile's are one run.
    if (rowsInPlace || product.left.isAdjacentAcross)
      return;
    int64_t share = tile.rows * tile.depth;
    prefetchInstead(b, leftInArena()(b, one.batch, next, b.mul(turn, b.i64(share))),
                    share * bytesOf(product.left.type));
  }

  Builder &b;
  const Product &product;
  Tile tile;
  int64_t steps, capacity;
  Width width;
  int64_t lanes;
  const CostModel &cpu;
  Value count;
  Gathered all;
  /// At most one for each factor. Without any, it is read as the kernel has it.
  std::optional<RowTable> rowsInPlace;
  std::optional<PackedFactor> rows, columns;
  std::optional<PanelledFactor> panels;
  std::optional<Replay> replay;
  std::optional<Runs> nextPanel;
};

} // namespace

void emitPackedProducts(Builder &b, const Product &product, const CostModel &cpu) {
  const Factor &left = product.left, &right = product.right;
  Tile tile = chooseTile(product, cpu);
  if (tile.registers)
    tile.depth = cpu.unrollOfPackedTile(product.depth());
  int64_t steps = 1, sumBytes = bytesOf(product.sumType());
  if (product.steps && !left.isAtHand && !right.isAtHand && !isRightReady(product))
    steps = cpu.packedSteps(tile, {left.extent, right.extent, product.depth()}, bytesOf(right.type),
                            sumBytes, !RowTable::isPossible(product));
  Builder before = b;
  if (product.steps)
    before.setInsertionPoint(product.steps);
  PackedEmitter(b, before, product, tile, steps, cpu).run();
}

} // namespace mlir::trv
