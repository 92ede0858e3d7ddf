#include "Target/CostModel.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "triton-riscv/Dialect/Trv/Ops.h"

#include <numeric>

namespace mlir::trv {
namespace {

/// The V extension promises this many bits in a register.
constexpr unsigned kLeastVectorBits = 128;
/// A division, a square root, rounding to bf16, or anything that goes lane by lane.
constexpr unsigned kSlow = 8;
/// Scalar instructions: those around each strip, and those that finish a reduction.
constexpr double kStripOverhead = 4, kReductionOverhead = 10;

} // namespace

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

unsigned CostModel::freeRegisters(Width width, bool masked) const {
  // Masks go in the first register, which takes its whole group.
  return vectorRegisters - (masked ? std::max(width.registers, 2u) : 0);
}

unsigned CostModel::costOf(Operation *op) {
  if (isa<arith::ConstantOp, arith::BitcastOp>(op))
    return 0;
  return isa<arith::DivFOp, arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
             math::SqrtOp, tensor::ExtractOp, scf::IfOp, RepairOp, RoundToBfloatOp>(op)
             ? kSlow
             : 1;
}

unsigned CostModel::costOfLoad(bool adjacent) { return adjacent ? 1 : kSlow; }

int64_t CostModel::chunksOfRow(int64_t length, int64_t rows) {
  constexpr int64_t kMostChunks = 32, kShortestChunk = 8, kFewestLanes = 8;
  int64_t chunks = std::min(kMostChunks, length / kShortestChunk);
  return rows >= kFewestLanes || chunks < kFewestLanes || length % chunks ? 0 : chunks;
}

bool CostModel::isWorthReducingEarly(int64_t rowBits, bool isIntegerSum) const {
  return rowBits >= (isIntegerSum && scalable ? 1 : kFewStrips) * vectorBits * mostRegisters();
}

int64_t CostModel::partsOfRow(int64_t length, unsigned bits) const {
  int64_t parts = llvm::divideCeilSigned(length, tunedLanes({mostRegisters(), bits}));
  // A reduction across the lanes of four registers costs two thirds of one across eight.
  if (length == tunedLanes({mostRegisters(), bits}))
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

Tile CostModel::chooseTile(int64_t rows, int64_t columns, int64_t depth, unsigned sumBits) const {
  constexpr int64_t kUnroll = 4, kScalarSide = 4, kMostRows = 12;
  int64_t steps = std::gcd(depth, kUnroll);
  if (!vectorBits || columns == 1)
    return {std::min(rows, kScalarSide), std::gcd(columns, kScalarSide), steps, 0};
  unsigned registers = std::clamp<uint64_t>(
      llvm::bit_floor<uint64_t>(columns * sumBits / vectorBits), 1, vectorRegisters / 8);
  // One group holds the right operand's row. Only RVV multiplies by a scalar with no broadcast.
  int64_t spare = vectorRegisters - registers - !scalable;
  int64_t most = std::min(spare / registers, kMostRows);
  return {llvm::divideCeilSigned(rows, llvm::divideCeilSigned(rows, most)), 1, steps, registers};
}

int64_t CostModel::packedDepth(int64_t depth, int64_t stepBytes) {
  // The left factor and one strip of the right one then stay in a 32 KiB cache.
  constexpr int64_t kMostDepth = 128, kMostBytes = 32 << 10;
  return depth * std::max<int64_t>(std::min(kMostDepth, kMostBytes / stepBytes) / depth, 1);
}

int64_t CostModel::paddedRow(int64_t bytes, int64_t crowded) {
  constexpr int64_t kLine = 64;
  return bytes % crowded ? bytes : bytes + kLine;
}

int64_t CostModel::partsOfInnerProduct(int64_t depth, unsigned sumBits) const {
  // A reduction across the lanes of four registers costs two thirds of one across eight.
  int64_t lanes = tunedLanes({4, sumBits});
  // Longer parts would need a loop of their own in any case.
  bool isShort = scalable && depth <= kFewStrips * kFewStrips * lanes;
  return isShort ? std::clamp<int64_t>(depth / lanes, depth == lanes ? 2 : 1, kFewStrips) : 1;
}

double CostModel::lanesInUse(int64_t length) const {
  return std::min(double(length), lanesPerRegister() * 8);
}

double CostModel::operationCost(int64_t length) const {
  return std::max(1 / lanesPerRegister(), 1 / lanesInUse(length));
}

double CostModel::scalarCost(unsigned operations, unsigned accesses) {
  return operations + 2.0 * accesses + 1;
}

double CostModel::arithmeticCost(unsigned operations, int64_t length) const {
  return operations * operationCost(length) + kStripOverhead / lanesInUse(length);
}

double CostModel::accessCost(Spacing spacing, bool stores, int64_t length) const {
  double cost = spacing == Spacing::Same       ? 1 / lanesInUse(length)
                : spacing == Spacing::Adjacent ? operationCost(length)
                                               : operationCost(length) * lanesPerRegister();
  // Of two equal choices, prefer strided loads to strided stores.
  return cost * (spacing == Spacing::Scattered ? 1.5 : stores ? 1.05 : 1);
}

double CostModel::reductionCost(int64_t length) const {
  return (lanesInUse(length) * operationCost(length) + kReductionOverhead) / double(length);
}

double CostModel::scanCost(unsigned operations, unsigned values) const {
  double steps = llvm::Log2_64(kShortestScan) + 1;
  return (steps * (operations + values) * operationCost(kShortestScan)) +
         (kReductionOverhead / kShortestScan);
}

} // namespace mlir::trv
