#include "Analysis/Masks.h"
#include "Rewriting/LinearTerms.h"
#include "Rewriting/Simplify.h"
#include "triton-riscv/Loops/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_SEPARATEADDRESSTERMS
#include "triton-riscv/Loops/Passes.h.inc"

namespace {

/// An address that is a uniform distance from the one before stays so, and shares its register.
Value continueChain(Operation *access, Value address, const DenseMap<Value, Value> &restated) {
  auto sum = address.getDefiningOp<arith::AddIOp>();
  Value before = sum ? restated.lookup(sum.getLhs()) : nullptr;
  if (!before || before.getParentBlock() != access->getBlock() ||
      sum.getRhs().getParentRegion()->getParentOfType<LoopOp>() ||
      (constantOf(sum.getRhs()) && !isa<PrefetchOp>(access)))
    return nullptr;
  return Builder(access).add(before, sum.getRhs());
}

void restate(Operation *access, OpOperand &address, DenseMap<Operation *, LinearTerms> &byLoop) {
  SmallVector<std::pair<Value, Value>> steps;
  for (auto loop = access->getParentOfType<LoopOp>(); loop;
       loop = loop->getParentOfType<LoopOp>()) {
    LinearTerms &terms = byLoop.try_emplace(loop, loop).first->second;
    if (hasEvenAddresses(access, terms)) {
      steps.emplace_back(loop.getIndex(), terms.stride(address.get()));
      address.set(terms.base(address.get()));
    }
  }
  Builder b(access);
  for (auto [index, stride] : llvm::reverse(steps))
    address.set(b.add(address.get(), b.mul(index, stride)));
}

/// Restates each address as invariant terms plus 64-bit multiples of the indices. From here on no
/// pass assumes anything of an offset.
void separateAddressTerms(func::FuncOp kernel) {
  DenseMap<Operation *, LinearTerms> byLoop;
  // Of prefetches and of unmasked loads from the arena, whose new addresses equal the old ones.
  DenseMap<Value, Value> restated;
  kernel.walk([&](Operation *access) {
    bool isPrefetch = isa<PrefetchOp>(access);
    OpOperand *address = isPrefetch ? &access->getOpOperand(0) : addressOperand(access);
    if (!address)
      return;
    Value old = address->get();
    if (Value continued = continueChain(access, old, restated))
      address->set(continued);
    else if (!isPrefetch)
      restate(access, *address, byLoop);
    auto load = dyn_cast<LoadOp>(access);
    if (isPrefetch || (load && load.getScratch() && constantOf(load.getMask()).value_or(0)))
      restated[old] = address->get();
  });
}

struct SeparateAddressTerms : impl::SeparateAddressTermsBase<SeparateAddressTerms> {
  void runOnOperation() override {
    separateAddressTerms(getOperation());
    hoistInvariants(getOperation(), /*loads=*/false);
    simplify(getOperation());
  }
};

} // namespace
} // namespace mlir::trv
