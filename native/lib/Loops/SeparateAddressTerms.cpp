#include "Analysis/Masks.h"
#include "Rewriting/LinearTerms.h"
#include "Rewriting/Simplify.h"
#include "triton-riscv/Loops/Passes.h"
#include "llvm/ADT/ScopeExit.h"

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

/// Restates each address as invariant terms plus 64-bit multiples of the indices. From here on no
/// pass assumes anything of an offset.
void separateAddressTerms(func::FuncOp kernel) {
  DenseMap<Operation *, LinearTerms> byLoop;
  // The new addresses of loads from the arena, which are the same numbers as the old ones.
  DenseMap<Value, Value> restated;
  kernel.walk([&](Operation *access) {
    OpOperand *address =
        isa<PrefetchOp>(access) ? &access->getOpOperand(0) : addressOperand(access);
    if (!address)
      return;
    Value old = address->get();
    auto load = dyn_cast<LoadOp>(access);
    auto remember = llvm::make_scope_exit([&] {
      if (!addressOperand(access) ||
          (load && load.getScratch() && constantOf(load.getMask()).value_or(0)))
        restated[old] = address->get();
    });
    if (Value continued = continueChain(access, old, restated))
      return address->set(continued);
    if (isa<PrefetchOp>(access))
      return;
    SmallVector<std::pair<Value, Value>> steps;
    for (auto loop = access->getParentOfType<LoopOp>(); loop;
         loop = loop->getParentOfType<LoopOp>()) {
      LinearTerms &terms = byLoop.try_emplace(loop, loop).first->second;
      if (hasEvenAddresses(access, terms)) {
        steps.emplace_back(loop.getIndex(), terms.stride(address->get()));
        address->set(terms.base(address->get()));
      }
    }
    Builder b(access);
    for (auto [index, stride] : llvm::reverse(steps))
      address->set(b.add(address->get(), b.mul(index, stride)));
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
