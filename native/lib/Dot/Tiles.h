// The loops of outer products: a tile of the result stays in registers, and gains the product of a
// column of the left factor and a row of the right one.
#ifndef TRITON_RISCV_DOT_TILES_H
#define TRITON_RISCV_DOT_TILES_H

#include "Dot/Strategies.h"

namespace mlir::trv {

/// A part of the summed dimension: from `begin` to `end`, counted in turns of `unroll` elements.
struct Stretch {
  Value begin, end;
  int64_t extent, unroll;
  LoopFacts facts;
};

Tile chooseTile(const Product &product, const CostModel &cpu);
/// Reads a factor as the kernel has it.
Reach inPlace(const Factor &factor);

/// A count that is never 0, in a form that shows LLVM so. With a path around a loop, it would copy
/// or spill some of the tile.
Value atLeastOnce(Builder &b, Value count);

/// Builds one tile.
class TileEmitter {
public:
  /// The element of a factor for the tile's `line`th row or column, `later` elements after `k`.
  using Operand = std::function<Value(size_t line, Value k, int64_t later)>;

  using Prefetch = function_ref<void(Value turn, size_t part)>;
  /// Loads the sums.
  TileEmitter(Builder &b, const Product &product, Value batch, ValueRange rows, ValueRange columns);

  Operand leftFrom(const Reach &left) const;
  Operand rightFrom(const Reach &right) const;

  /// Whether a row of the right factor is loaded a step before its use.
  bool loadsAhead = false;

  /// Starts from zero instead, where `condition` fails.
  void clearUnless(Value condition);
  /// Adds the products of a stretch. `prefetch` builds its `part` of a turn's prefetches, which
  /// go between the multiplications: a core issues them there for nothing.
  void add(const Stretch &stretch, const Operand &left, const Operand &right,
           Prefetch prefetch = nullptr);
  /// A loop around some of those, which runs at least once.
  void repeat(Value count, int64_t extent, function_ref<void(Value index)> body);
  /// Stores the sums.
  void finish();

  const Value batch;
  const Values rows, columns;

private:
  Values rowAt(const Operand &right, Value k, int64_t later) const;
  LoopOp carry(Value begin, Value end, int64_t extent, LoopFacts facts,
               function_ref<void(Value)> body);

  Builder &b;
  const Product &product;
  Values sums;
};

/// Runs `body` for each tile of the live rows and `columns`. The last of their `heights` is 1.
void forTilesOfRows(Builder &b, const Product &product, ArrayRef<int64_t> heights, Value batch,
                    ValueRange columns, function_ref<void(TileEmitter &)> body);

/// Runs `body` for the columns of each tile. With vectors, that is one column in a vector loop,
/// whose width is left to the vectoriser unless `fixesWidth`.
void forTilesOfColumns(Builder &b, const Product &product, Tile tile, bool fixesWidth,
                       function_ref<void(ValueRange columns)> body);

} // namespace mlir::trv

#endif
