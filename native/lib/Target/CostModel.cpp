#include "Target/CostModel.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "triton-riscv/Dialect/Trv/Ops.h"

#include <cmath>
#include <numeric>

namespace mlir::trv {
namespace {

/// The V extension promises this many bits in a register.
constexpr unsigned kLeastVectorBits = 128;
/// Scalar instructions: those around each strip, and those that finish a reduction.
constexpr double kStripOverhead = 4, kReductionOverhead = 10;
/// Of a dot's factors that are packed at once. More would save little, and crowd the second cache.
constexpr int64_t kMostDepth = 256;

} // namespace

CostModel::CostModel(const Target &target)
    : Target(target), described(llvm::ExitOnError("error: ")(Core::find(target.core))) {}

double CostModel::cycles(StringRef kind) const {
  // Other CPUs have no description. They load as fast as they add, and all else is slow.
  constexpr double kSlowElsewhere = 8;
  if (scalable)
    return described->cycles(kind);
  return llvm::is_contained({"float", "load", "store"}, kind) ? 1 : kSlowElsewhere;
}

double CostModel::relative(StringRef kind) const { return cycles(kind) / cycles("float"); }

unsigned CostModel::scalarLoadLead() const {
  if (!scalable || !isInOrder())
    return 0;
  // One instruction's steps are still in the queue, and most hot loops have four registers.
  return 1 + unsigned(std::ceil(figure("scalar.load.latency") / described->cycles("float", 4)));
}

int64_t CostModel::fewestQuotients() const {
  // DivideByReciprocals.cpp: a product, two multiply-adds, a copy, and the test of the dividend.
  double each = (3 * cycles("float")) + cycles("move") + (2 * cycles("add")) + cycles("compare");
  double once = figure("scalar.float_divide.latency") + (4 * figure("scalar.float.latency"));
  double gain = cycles("float_divide_by_scalar") - each;
  return gain > 0 ? int64_t(once / gain * lanesPerRegister()) : INT64_MAX;
}

bool CostModel::refinesReciprocals(Width width) const {
  // DivideByReciprocals.cpp. Nearly each operation needs the last, so it must outlast that wait.
  unsigned registers = width.registers * 32 / width.bits;
  auto of = [&](StringRef kind) { return described->cycles(kind, registers); };
  double each = of("estimate") + (13 * of("float")) + (2 * of("move")) + of("add") + of("compare");
  return of("float") >= figure("vector.float.latency") && each * 5 / 4 < of("float_divide");
}

bool CostModel::storesSegments() const {
  // Each of two levels of `trv.concatenate` takes two widening instructions.
  auto of = [&](StringRef kind) { return described->cycles(kind, mostRegisters()); };
  return scalable && of("segment_store") < of("store") + (4 * of("widening"));
}

bool CostModel::widensByAdding(bool isFloat) const {
  return scalable && (halfProducts || !isFloat) &&
         cycles(isFloat ? "float_widening" : "widening") < cycles("resize");
}

bool CostModel::widensByMultiplying() const {
  return scalable && cycles("widening") + cycles("add") < cycles("convert") + cycles("shift");
}

int64_t CostModel::leastLanes(Width width) {
  return width.registers * kLeastVectorBits / width.bits;
}

Width CostModel::chooseWidth(unsigned bits, int64_t length, bool scattered,
                             function_ref<bool(Width)> spills) const {
  // Without RVV, LLVM takes a scattered access apart lane by lane.
  Width width{scattered && !scalable ? 1 : mostRegisters(), bits};
  while (width.registers > 1 && (tunedLanes(width) / 2 >= length || spills(width)))
    width.registers /= 2;
  // A fixed vector must be full, so it may have to be less than a register.
  while (!scalable && vectorBits / width.bits > length)
    width.bits *= 2;
  return width;
}

bool CostModel::remakesConstants(Width width) const {
  return scalable && isInOrder() && width.registers > 1 &&
         described->cycles("float", width.registers / 2) < figure("vector.float.latency");
}

unsigned CostModel::freeRegisters(Width width, bool masked) const {
  // Masks go in the first register, which takes its whole group.
  return vectorRegisters - (masked ? std::max(width.registers, 2u) : 0);
}

unsigned CostModel::costOf(Operation *op) const {
  if (isa<arith::ConstantOp, arith::BitcastOp>(op))
    return 0;
  if (isa<arith::DivFOp, math::SqrtOp>(op))
    return unsigned(relative(isa<math::SqrtOp>(op) ? "square_root" : "float_divide"));
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op))
    return unsigned(relative("divide"));
  // These go lane by lane, or take several instructions and a branch.
  bool isSlow = isa<tensor::ExtractOp, scf::IfOp, RepairOp, RoundToBfloatOp>(op);
  return isSlow ? costOfLoad(/*adjacent=*/false) : 1;
}

/// An adjacent load only takes the place of the kept block's.
unsigned CostModel::costOfLoad(bool adjacent) const {
  return adjacent ? 1 : unsigned(relative("strided_load"));
}

double CostModel::foldingCycles(unsigned registers, Reductions kind) const {
  // The vector length changes, once or twice, and a lone reduction waits for the sum.
  double changes = (kind.isFull ? 1 : 3) * figure("scalar.configure.cycles") / kind.together;
  double wait = kind.together > 1 ? 0 : figure("vector.float.latency");
  return described->cycles(kind.isFloat ? "float" : "add", registers / 2) + changes + wait +
         reductionCycles(registers / 2, kind);
}

double CostModel::reductionCycles(unsigned registers, Reductions kind) const {
  return foldsHalves(registers, kind)
             ? foldingCycles(registers, kind)
             : described->cycles(kind.isFloat ? "float_reduce" : "reduce", registers);
}

bool CostModel::foldsHalves(unsigned registers, Reductions kind) const {
  return scalable && registers > 1 &&
         foldingCycles(registers, kind) <
             described->cycles(kind.isFloat ? "float_reduce" : "reduce", registers);
}

int64_t CostModel::chunksOfRow(int64_t length, int64_t rows) const {
  constexpr int64_t kMostChunks = 32, kShortestChunk = 8, kFewestLanes = 8;
  // Their results go through a scan, so more than fill a register pay only if they are long.
  int64_t wanted = std::max({length / (2 * kShortestChunk), tunedLanes({1, 32}), kFewestLanes});
  int64_t chunks = std::min({kMostChunks, length / kShortestChunk, wanted});
  return rows >= kFewestLanes || chunks < kFewestLanes || length % chunks ? 0 : chunks;
}

bool CostModel::isWorthReducingEarly(int64_t rowBits, bool isIntegerSum) const {
  return rowBits >= (isIntegerSum && scalable ? 1 : kFewStrips) * vectorBits * mostRegisters();
}

int64_t CostModel::partsOfRow(int64_t length, unsigned bits) const {
  int64_t parts = llvm::divideCeilSigned(length, tunedLanes({mostRegisters(), bits}));
  if (length == tunedLanes({mostRegisters(), bits}) &&
      foldsHalves(mostRegisters(), {/*isFloat=*/true, /*isFull=*/true}))
    return 2;
  return parts <= kFewStrips && length % parts == 0 ? parts : 0;
}

Width CostModel::scanWidth(unsigned bits, int64_t length) const {
  Width width{scalable ? std::max<unsigned>(kShortestScan * bits / vectorBits, 1) : 1, bits};
  while (!scalable && vectorBits / width.bits > length)
    width.bits *= 2;
  return width;
}

Type CostModel::factorType(Type factor, Type sum) const {
  // RVV multiplies into a sum of twice the width.
  if (!scalable || !vectorBits || sum.getIntOrFloatBitWidth() != 32 ||
      factor.getIntOrFloatBitWidth() >= 32)
    return sum;
  if (isa<IntegerType>(factor))
    return IntegerType::get(factor.getContext(), 16);
  return factor.isF16() && half && halfProducts ? factor : sum;
}

Tile CostModel::chooseTile(int64_t rows, int64_t columns, int64_t depth, unsigned factorBits,
                           unsigned sumBits) const {
  constexpr int64_t kUnroll = 4, kScalarSide = 4, kMostRows = 12;
  int64_t steps = std::gcd(depth, kUnroll);
  if (!vectorBits || columns == 1)
    return {std::min(rows, kScalarSide), std::gcd(columns, kScalarSide), steps, 0};
  unsigned registers = std::clamp<uint64_t>(
      llvm::bit_floor<uint64_t>(columns * sumBits / vectorBits), 1, vectorRegisters / 8);
  // The right operand's rows take the rest. Only RVV multiplies by a scalar with no broadcast.
  int64_t row = std::max(registers * factorBits / sumBits, 1u);
  int64_t spare = vectorRegisters - (loadsAhead() ? 2 * row : registers) - !scalable;
  int64_t most = std::min(spare / registers, kMostRows);
  return {llvm::divideCeilSigned(rows, llvm::divideCeilSigned(rows, most)), 1, steps, registers};
}

int64_t CostModel::crowdedStride(int64_t rows) const {
  // Other CPUs have ways of one page.
  constexpr int64_t kPageBytes = 4096;
  if (!scalable)
    return kPageBytes;
  auto way = int64_t(figure("memory.l1_bytes") / figure("memory.l1_ways"));
  return int64_t(llvm::bit_floor<uint64_t>(std::clamp<int64_t>(
      2 * shareOfSecondCache() / rows, kPageBytes / 2, std::max(way, kPageBytes))));
}

Width CostModel::widthOfInnerProduct(int64_t depth, unsigned sumBits) const {
  Width width{4, sumBits};
  while (width.registers > 1 && depth < kFewStrips * tunedLanes(width))
    width.registers /= 2;
  return width;
}

int64_t CostModel::shareOfSecondCache() const {
  constexpr int64_t kShareElsewhere = 1 << 19;
  return scalable ? int64_t(figure("memory.l2_bytes") / figure("memory.cores_per_l2"))
                  : kShareElsewhere;
}

int64_t CostModel::unrollOfPackedTile(int64_t depth) const {
  // In order, each scalar instruction beside the loads of the left factor delays the vectors.
  return std::gcd(depth, loadsAhead() ? 8 : 4);
}

int64_t CostModel::packedSteps(Tile tile, Extents step, int64_t factorBytes, int64_t sumBytes,
                               bool copiesRows) const {
  constexpr int64_t kLeastDepth = 64;
  int64_t lanes = std::min(tunedLanes({tile.registers, unsigned(8 * sumBytes)}), step.columns);
  // A panel stays in the first cache, while the left factor and the sums pass through.
  int64_t lines = tile.registers ? lanes : step.rows + step.columns;
  int64_t depth =
      std::min(kMostDepth, int64_t(figure("memory.l1_bytes")) / 2 / (lines * factorBytes));
  // A copy of a small left factor had better stay there too.
  if (copiesRows && step.rows <= 2 * lanes)
    depth =
        std::min(depth, int64_t(figure("memory.l1_bytes")) / ((step.rows + lanes) * factorBytes));
  // Those two stay in the second: in this core's share if the sums leave any, or else in all of it.
  int64_t sums = step.rows * step.columns * sumBytes, room = shareOfSecondCache() - sums;
  int64_t passing = step.rows + lanes;
  if (room <= 0) {
    room = (int64_t(figure("memory.l2_bytes")) * 3 / 4) - sums;
    passing = (2 * step.rows) + step.columns;
  }
  int64_t least = room > 0 && sums >= shareOfSecondCache() ? kLeastDepth / 2 : kLeastDepth;
  while (room > 0 && depth > least && passing * depth * factorBytes > room)
    depth /= 2;
  return std::max<int64_t>(depth / step.depth, 1);
}

int64_t CostModel::stepsOfInnerProduct(int64_t stepBytes) const {
  // Most rows of weights are then read whole, so that one continues the stream of the last.
  constexpr int64_t kLongRun = 1 << 14, kMostSteps = 128;
  return prefetches() ? std::clamp<int64_t>(kLongRun / stepBytes, 1, kMostSteps) : 1;
}

std::optional<MatrixUnit> CostModel::matrixUnit() const {
  if (!scalable || (vectorBits != 256 && vectorBits != 1024))
    return std::nullopt;
  return vectorBits == 256 ? MatrixUnit{4, 8} : MatrixUnit{8, 16};
}

int64_t CostModel::matrixDepth(int64_t depth, int64_t panelBytes) const {
  // A larger panel would not outlast the strips and the sums that pass through the first cache.
  auto fitting = int64_t(figure("memory.l1_bytes")) * 3 / 8 / panelBytes;
  return depth * std::max<int64_t>(std::min(fitting, kMostDepth) / depth, 1);
}

int64_t CostModel::paddedRow(int64_t bytes, int64_t crowded) {
  return bytes % crowded ? bytes : bytes + kLineBytes;
}

int64_t CostModel::partsOfInnerProduct(int64_t depth, unsigned sumBits) const {
  // A reduction across the lanes of eight registers costs far more than one across four.
  int64_t lanes = tunedLanes({4, sumBits});
  // Longer parts would need a loop of their own in any case.
  bool isShort = scalable && depth <= kFewStrips * kFewStrips * lanes;
  return isShort ? std::clamp<int64_t>(depth / lanes, depth == lanes ? 2 : 1, kFewStrips) : 1;
}

int64_t CostModel::partsOfAccumulator(int64_t length, unsigned bits, unsigned accumulators) const {
  int64_t parts = llvm::divideCeilSigned(length, tunedLanes({mostRegisters(), bits}));
  bool fits = parts * accumulators * mostRegisters() <= vectorRegisters / 2;
  return scalable && fits && length % parts == 0 ? parts : 0;
}

bool CostModel::goesAroundRows(int64_t length) const {
  constexpr int64_t kShortRow = 64;
  return scalable && length <= std::max(kShortRow, tunedLanes({mostRegisters(), 32}));
}

int64_t CostModel::interleavedRows(Width width, bool carries) const {
  constexpr int64_t kMostRows = 4;
  int64_t registers = mostRegisters() / (carries ? 2 : 1);
  return isInOrder() ? std::min(registers / width.registers, kMostRows) : 1;
}

double CostModel::lanesInUse(int64_t length) const {
  return std::min(double(length), lanesPerRegister() * 8);
}

double CostModel::operationCost(int64_t length) const {
  return cycles("float") / std::min(lanesPerRegister(), lanesInUse(length));
}

double CostModel::scalarCost(unsigned operations, unsigned accesses) const {
  // Other work fills about half of a load's wait.
  return (operations * figure("scalar.float.cycles")) +
         (accesses * figure("scalar.load.latency") / 2) + figure("pipeline.taken_branch");
}

double CostModel::arithmeticCost(unsigned operations, int64_t length) const {
  return operations * operationCost(length) + kStripOverhead / lanesInUse(length);
}

double CostModel::accessCost(Spacing spacing, bool stores, int64_t length) const {
  // A stride takes as long for all the lanes of a register as for those in use.
  double strided =
      scalable ? relative(stores ? "strided_store" : "strided_load") : lanesPerRegister();
  double cost = spacing == Spacing::Same ? 1 / lanesInUse(length)
                : spacing == Spacing::Adjacent
                    ? operationCost(length) * relative(stores ? "store" : "load")
                    : operationCost(length) * strided;
  // Of two equal choices, prefer strided loads to strided stores.
  return cost * (spacing == Spacing::Scattered ? 1.5 : stores ? 1.05 : 1);
}

double CostModel::reductionCost(int64_t length) const {
  auto registers = unsigned(std::ceil(lanesInUse(length) / lanesPerRegister()));
  double across =
      scalable ? reductionCycles(llvm::bit_ceil(registers), {/*isFloat=*/true, /*isFull=*/false})
               : lanesInUse(length) * operationCost(length);
  return (across + kReductionOverhead) / double(length);
}

double CostModel::scanCost(unsigned operations, unsigned values) const {
  double steps = llvm::Log2_64(kShortestScan) + 1;
  return (steps * (operations + values) * operationCost(kShortestScan)) +
         (kReductionOverhead / kShortestScan);
}

} // namespace mlir::trv
