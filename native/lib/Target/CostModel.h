#ifndef TRITON_RISCV_TARGET_COSTMODEL_H
#define TRITON_RISCV_TARGET_COSTMODEL_H

#include "mlir/IR/Operation.h"
#include "triton-riscv/Core.h"
#include "triton-riscv/Target.h"

namespace mlir::trv {

/// How wide a loop's vectors are: `registers` registers of `bits`-bit elements.
struct Width {
  unsigned registers, bits;
};

/// A dot's accumulators: `rows` by `columns` values, each of them `registers` vector registers, or
/// scalars if that is 0. One iteration takes `depth` steps of the sum.
struct Tile {
  int64_t rows, columns, depth;
  unsigned registers;
};

/// Of a dot.
struct Extents {
  int64_t rows, columns, depth;
};

/// A matrix instruction multiplies `side` rows by as many columns, each of `depth` bytes.
struct MatrixUnit {
  int64_t side, depth;
  /// The elements of the sum that one turn of its loop takes.
  int64_t turn() const { return 2 * depth; }
};

/// So many reductions across the lanes that are made `together`, of all lanes or of some.
struct Reductions {
  bool isFloat, isFull;
  unsigned together = 1;
};

/// Where the lanes of an access lie.
enum class Spacing : uint8_t { Same, Adjacent, Strided, Scattered };

/// Every choice of the optimiser that is about speed or size, and none that is about meaning.
/// Costs are cycles of the core that is tuned for, and lengths count elements. The constants here
/// are limits of code size and compile time, and the shapes of kernels that people write.
class CostModel : public Target {
public:
  explicit CostModel(const Target &target);

  // Memory.

  static constexpr int64_t kLineBytes = 64;
  /// Other CPUs run far ahead of a miss by themselves.
  bool prefetches() const { return scalable && vectorBits; }
  int64_t outstandingMisses() const { return int64_t(figure("memory.outstanding_misses")); }
  bool fitsFirstCache(int64_t bytes) const { return double(bytes) <= figure("memory.l1_bytes"); }
  bool fitsSecondCache(int64_t bytes) const { return double(bytes) <= figure("memory.l2_bytes"); }
  /// A shorter run of bytes is over before the core has learnt to fetch ahead of it.
  int64_t shortestStream() const { return 2 * outstandingMisses() * kLineBytes; }
  /// How far ahead a loop asks for a stream that is in the second cache.
  int64_t prefetchDistance() const { return outstandingMisses() * kLineBytes; }
  /// So many rows compete for a few sets of one of the caches, if they are a multiple of this
  /// apart.
  int64_t crowdedStride(int64_t rows) const;
  /// By how many vector instructions the load of a scalar operand goes before its use.
  unsigned scalarLoadLead() const;

  // Vectors.

  /// The bits of a register for each of LLVM's `vscale`.
  static constexpr unsigned kBitsPerScale = 64;
  /// The most registers that one vector spans.
  unsigned mostRegisters() const { return scalable ? 8 : 4; }
  /// The lanes at the length that the target is tuned for.
  int64_t tunedLanes(Width width) const { return width.registers * vectorBits / width.bits; }
  /// The lanes that any RVV core has.
  static int64_t leastLanes(Width width);
  /// The widest vectors of `bits`-bit elements that `length` of them fill, and that do not spill.
  Width chooseWidth(unsigned bits, int64_t length, bool scattered,
                    function_ref<bool(Width)> spills) const;
  /// Whether to broadcast constants in each strip, if the next narrower vectors would leave each
  /// instruction waiting for the result of the last.
  bool remakesConstants(Width width) const;
  /// The registers that are left for values.
  unsigned freeRegisters(Width width, bool masked) const;

  /// Whether every second element is reached with its neighbours, as a half of a wider one. A
  /// strided access takes twice as long.
  bool takesPairs(std::optional<int64_t> stride, int64_t bytes) const {
    return scalable && bytes <= 4 && stride == 2 * bytes;
  }
  /// Whether four vectors are interleaved sooner by their store than by arithmetic.
  bool storesSegments() const;
  /// A shorter turn of a loop cannot outrun what the core itself fetches of a stream.
  int64_t streamLead() const { return int64_t(figure("memory.l1_lines_ahead")) * kLineBytes; }
  /// A uniform divisor of fewer elements is not worth its reciprocal and the tests of that.
  int64_t fewestQuotients() const;
  /// Whether a divisor that differs by lane is worth a reciprocal that is refined from an estimate.
  bool refinesReciprocals(Width width) const;
  /// Whether an element gets to twice its width sooner by a sum with zero than by a conversion.
  bool widensByAdding(bool isFloat) const;
  /// Whether a 16-bit integer gets to the top of 32 bits sooner by a product and a sum.
  bool widensByMultiplying() const;

  // Fusion.

  /// For one element of a block, in multiply-adds.
  unsigned costOf(Operation *op) const;
  unsigned costOfLoad(bool adjacent) const;
  /// A block that has several uses is computed for each, if that costs no more.
  unsigned costOfKeeping() const { return unsigned(relative("store") + relative("load")); }
  /// The same limit for a dot's first value, which has few registers, and for many repetitions.
  static constexpr unsigned kWorthRecomputingInDot = 3, kWorthBroadcasting = 1;
  /// Each guard holds a copy of the load's loop.
  static constexpr unsigned kMostGuards = 4;
  /// Each commit of a nest holds a register until all are computed.
  static constexpr size_t kMostJoinedCommits = 6;
  /// Index arithmetic that is deeper than this is kept like any other block.
  static constexpr unsigned kDeepestIndex = 48;
  /// The most operations in one nest, where a load, which holds a register, counts as several.
  /// LLVM's time grows faster than a loop's body.
  static constexpr unsigned kLargestNest = 1024, kSizeOfLoad = 32;

  // Reductions.

  /// Into how many chunks to cut each of `rows` reductions that lanes cannot do; 0 for none.
  int64_t chunksOfRow(int64_t length, int64_t rows) const;
  /// Whether a reduction across the lanes costs less than a load and a store for each strip. A sum
  /// of integers can then also take its terms at half their width.
  bool isWorthReducingEarly(int64_t rowBits, bool isIntegerSum) const;
  /// Whether to combine the halves of a vector element by element, and then reduce across only half
  /// as many lanes.
  bool foldsHalves(unsigned registers, Reductions kind) const;
  /// A reduction across the lanes costs little more than clearing an accumulator.
  bool reducesEachStrip(int64_t length, Width width) const {
    return length <= 2 * tunedLanes(width);
  }

  /// Into how many parts to cut a row of `bits`-bit elements, to be combined element by element, so
  /// that one strip is left to reduce; 0 if the row is too long for that.
  int64_t partsOfRow(int64_t length, unsigned bits) const;
  /// A scan within a vector takes a step for each doubling, so its vectors are short.
  Width scanWidth(unsigned bits, int64_t length) const;
  static constexpr int64_t kShortestScan = 16;

  // Dots.

  /// The type in which factors of type `factor` are multiplied into a `sum`.
  Type factorType(Type factor, Type sum) const;
  Tile chooseTile(int64_t rows, int64_t columns, int64_t depth, unsigned factorBits,
                  unsigned sumBits) const;
  /// Whether a tile loads the right factor's next row while it multiplies by this one.
  bool loadsAhead() const { return scalable && isInOrder(); }
  /// Up to this many rows, packing the other factor costs more than it saves. A factor that is
  /// `costly` to read or to compute is packed as soon as it is used twice.
  static int64_t mostRowsUnpacked(bool costly) { return costly ? 1 : 3; }
  /// The same for inner products, each of which costs a reduction, however long it is.
  static int64_t mostInnerProducts(int64_t depth) { return std::min<int64_t>((depth / 32) + 1, 8); }
  /// More operations than this make an element of a factor costly.
  static constexpr unsigned kCheapFactor = 4;
  /// A loop over the summed dimension is unrolled up to this far, so that divisions of `k` fold.
  static constexpr int64_t kLongestPeriod = 8;
  /// A block of more rows, or columns, is seldom used for one or two, and gets no code for that.
  static constexpr int64_t kMostPaddedRows = 32, kMostPaddedColumns = 16;
  /// With so few rows, copying a dense panel costs more than keeping sums over many steps saves.
  static constexpr int64_t kMostRowsInPlace = 32;
  /// The elements of the sum that a turn of a packed tile takes.
  int64_t unrollOfPackedTile(int64_t depth) const;
  /// How many steps of the kernel's loop to multiply at once, by outer products and by inner ones.
  int64_t packedSteps(Tile tile, Extents step, int64_t factorBytes, int64_t sumBytes,
                      bool copiesRows) const;
  int64_t stepsOfInnerProduct(int64_t stepBytes) const;
  /// The distance between packed rows of these many bytes. Rows that are a multiple of `crowded`
  /// apart would compete for a few sets of the cache.
  static int64_t paddedRow(int64_t bytes, int64_t crowded);
  /// The lines of an inner product that are read side by side.
  static constexpr int64_t kLinesAtOnce = 2;
  /// The vectors of an inner product. The shorter it is, the more its reduction counts.
  Width widthOfInnerProduct(int64_t depth, unsigned sumBits) const;
  /// Into how many parts an inner product is cut, to be added element by element.
  int64_t partsOfInnerProduct(int64_t depth, unsigned sumBits) const;

  /// The unit that a core of the tuned length may turn out to have.
  std::optional<MatrixUnit> matrixUnit() const;
  /// How much of the summed dimension to pack for it at once, given a panel's bytes for one
  /// element.
  int64_t matrixDepth(int64_t depth, int64_t panelBytes) const;
  /// The columns that it takes in one sweep over the rows. If one sweep can take all, rows that are
  /// woven need not be kept.
  static int64_t matrixPanel(int64_t columns, bool isWoven) {
    return isWoven && columns <= 64 ? 64 : 32;
  }

  // Atomics.

  /// A smaller block of them costs less than passing the lock to another core.
  static constexpr int64_t kFewestLockedCells = 64;
  /// More threads get further with atomic instructions than by taking turns at the lock.
  static int64_t mostThreadsAtLock(bool isBrief) { return isBrief ? 16 : 2; }

  // The kernel's own loops.

  /// Accumulators stay in registers for this many steps. Each step may be a stream of its own
  /// through memory, and a core follows only so many.
  int64_t stepsInRegisters() const { return 2 * int64_t(figure("memory.streams")); }
  /// How many rows share the loads of one step.
  static int64_t jammedRows(unsigned accumulators) { return accumulators == 1 ? 4 : 1; }
  /// Into how many parts to cut a row of accumulators, so that a step takes all of it and memory is
  /// read in order; 0 if they would not fit in registers.
  int64_t partsOfAccumulator(int64_t length, unsigned bits, unsigned accumulators) const;

  // Loops. The first five give roughly the cycles that one element takes.

  double scalarCost(unsigned operations, unsigned accesses) const;
  double arithmeticCost(unsigned operations, int64_t length) const;
  double accessCost(Spacing spacing, bool stores, int64_t length) const;
  double reductionCost(int64_t length) const;
  double scanCost(unsigned operations, unsigned values) const;
  /// Whether a vector loop goes around the loop over rows: the vector length is then set once, and
  /// what all rows share stays in registers. A longer row would be walked in several short runs.
  bool goesAroundRows(int64_t length) const;
  /// How many short rows to take side by side, so that one's instructions fill the waits of
  /// another. If each `carries` a value to the next, longer vectors gain nothing.
  int64_t interleavedRows(Width width, bool carries) const;
  /// Shorter runs between the wraps of an index are cheaper as gathers.
  static constexpr int64_t kShortestRun = 16;
  /// A longer body is not copied unless the copy is known to shrink.
  static constexpr unsigned kLongestCopiedBody = 64;

  // Strips.

  /// Whether a loop does so much of the kernel's work that its body may be copied, to run faster.
  static bool isMajor(int64_t elements, int64_t largest) { return elements * 4 >= largest; }
  /// A loop of up to this many strips is written out, and one of more has full strips apart.
  static constexpr int64_t kFewStrips = 4;
  /// A shorter row of a larger nest is not worth more code.
  static constexpr int64_t kLongRow = 512;
  /// The most vector values in a body that is written out, and in one that is copied once.
  static constexpr size_t kTinyBody = 8, kSmallBody = 48;

private:
  double figure(StringRef path) const { return (*described)[path]; }
  /// What a core can count on keeping in the second cache, when all that share it are busy.
  int64_t shareOfSecondCache() const;
  bool isInOrder() const { return figure("pipeline.window") == 0; }
  /// Of a kind of vector instruction, for each register.
  double cycles(StringRef kind) const;
  /// The same as a multiple of a multiply-add's.
  double relative(StringRef kind) const;
  /// For so many registers, with the folding that pays.
  double reductionCycles(unsigned registers, Reductions kind) const;
  double foldingCycles(unsigned registers, Reductions kind) const;

  /// Of 32-bit elements.
  double lanesPerRegister() const { return vectorBits / 32.0; }
  double lanesInUse(int64_t length) const;
  double operationCost(int64_t length) const;

  const Core *described;
};

} // namespace mlir::trv

#endif
