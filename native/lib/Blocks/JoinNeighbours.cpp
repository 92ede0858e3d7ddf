#include "Analysis/BlockOffsets.h"
#include "Builder/Builder.h"
#include "triton-riscv/Blocks/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_JOINNEIGHBOURS
#include "triton-riscv/Blocks/Passes.h.inc"

namespace {

/// A generic that only loads or stores, with the blocks or scalars that it takes.
struct BlockAccess {
  linalg::GenericOp op;
  bool loads;
  Value addresses, mask;
  /// What it stores, or what it gives where the mask fails.
  Value data;

  Type type() const { return getElementTypeOrSelf(data); }
};

std::optional<BlockAccess> asAccess(Operation *candidate) {
  auto op = dyn_cast<linalg::GenericOp>(candidate);
  Operation *access = op ? soleAccess(op) : nullptr;
  if (!access || op.getBody()->getOperations().size() != 2 ||
      !llvm::equal(access->getResults(), op.getBody()->getTerminator()->getOperands()) ||
      !llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) { return map.isIdentity(); }))
    return std::nullopt;
  auto outside = [&](Value element) {
    return isInside(element, op) ? op.getMatchingOpOperand(cast<BlockArgument>(element))->get()
                                 : element;
  };
  auto load = dyn_cast<LoadOp>(access);
  return BlockAccess{op, bool(load), outside(addressOperand(access)->get()),
                     outside(maskOf(access)),
                     outside(load ? load.getOther() : cast<StoreOp>(access).getValue())};
}

/// Whether its elements may well be every second one. No two of a store's are then neighbours, so
/// it cannot matter which half of a pair is written first.
bool takesAlternate(const BlockAccess &access) {
  if (!isBlock(access.addresses.getType()) || access.type().isInteger(1) ||
      bytesOf(access.type()) > 4 || isPaired(soleAccess(access.op)))
    return false;
  SmallVector<unsigned> axes;
  for (auto [axis, extent] : llvm::enumerate(shapeOf(access.addresses)))
    if (extent > 1)
      axes.push_back(axis);
  unsigned pairBits = llvm::Log2_64(2 * bytesOf(access.type()));
  return !axes.empty() && commonLowBits(access.addresses, axes.back()) == pairBits &&
         (access.loads || commonLowBits(access.addresses, axes) == pairBits);
}

Value concatenate(Builder &b, Value low, Value high) {
  return b.map({low, high}, [&](ValueRange in) {
    Type pair = b.getIntegerType(16 * bytesOf(in[0].getType()));
    Value first = b.bitsOf(in[0]);
    return ConcatenateOp::create(b, pair, first, b.bitsOf(in[1]));
  });
}

/// In the place of the first.
void joinLoads(const BlockAccess &first, const BlockAccess &second, bool isAscending) {
  Builder b(first.op);
  int64_t bytes = bytesOf(first.type());
  Type half = b.getIntegerType(8 * bytes);
  Value addresses = first.addresses;
  if (!isAscending)
    addresses = b.map(addresses, [&](ValueRange in) { return b.sub(in[0], b.i64(bytes)); });
  auto load = [&](ValueRange in) {
    auto pair = LoadOp::create(b, in[2].getType(), in[0], in[1], in[2]);
    pair.setPaired(true);
    return Values{pair};
  };
  Value pairs = b.elementwise({addresses, first.mask, concatenate(b, first.data, first.data)}, load,
                              /*pure=*/false)[0];
  for (auto [op, isHigh] : {std::pair(first.op, !isAscending), {second.op, isAscending}})
    op->getResult(0).replaceAllUsesWith(b.map(pairs, [&, isHigh = isHigh](ValueRange in) {
      Value bits = in[0];
      if (isHigh)
        bits = arith::ShRUIOp::create(b, bits, b.integer(bits.getType(), 8 * bytes));
      return b.bitcast(b.convert(bits, half), first.type());
    }));
}

/// In the place of the second.
void joinStores(const BlockAccess &first, const BlockAccess &second, bool isAscending) {
  Builder b(second.op);
  const BlockAccess &low = isAscending ? first : second, &high = isAscending ? second : first;
  auto store = [&](ValueRange in) {
    StoreOp::create(b, in[1], in[0], in[2]).setPaired(true);
    return Values();
  };
  b.elementwise({low.addresses, concatenate(b, low.data, high.data), low.mask}, store,
                /*pure=*/false);
}

/// Looks for the other half among the accesses that follow, as far as `first` could move.
void joinNeighbour(const BlockAccess &first, DenseSet<Operation *> &joined) {
  constexpr int kMostLoadsBetween = 16;
  int passed = 0;
  for (Operation *op = first.op->getNextNode(); op && passed < kMostLoadsBetween;
       op = op->getNextNode()) {
    if (isPureScalar(op) || joined.contains(op))
      continue;
    std::optional<BlockAccess> second = asAccess(op);
    if (!second || second->loads != first.loads)
      return;
    bool isAlike = second->addresses.getType() == first.addresses.getType() &&
                   second->type() == first.type() && second->mask == first.mask &&
                   !isPaired(soleAccess(second->op)) &&
                   (!first.loads || second->data == first.data);
    int64_t offset = isAlike ? offsetBetween(second->addresses, first.addresses).value_or(0) : 0;
    if (std::abs(offset) == bytesOf(first.type())) {
      (first.loads ? joinLoads : joinStores)(first, *second, offset > 0);
      joined.insert_range(std::array<Operation *, 2>{first.op, op});
      return;
    }
    if (!first.loads)
      return;
    ++passed;
  }
}

struct JoinNeighbours : impl::JoinNeighboursBase<JoinNeighbours> {
  void runOnOperation() override {
    SmallVector<linalg::GenericOp> generics;
    getOperation().walk([&](linalg::GenericOp op) { generics.push_back(op); });
    DenseSet<Operation *> joined;
    for (linalg::GenericOp op : generics)
      if (std::optional<BlockAccess> first = joined.contains(op) ? std::nullopt : asAccess(op);
          first && takesAlternate(*first))
        joinNeighbour(*first, joined);
    for (Operation *op : joined)
      op->erase();
  }
};

} // namespace
} // namespace mlir::trv
