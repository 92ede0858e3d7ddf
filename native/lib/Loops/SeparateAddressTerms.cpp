#include "Analysis/Masks.h"
#include "Rewriting/LinearTerms.h"
#include "Rewriting/Simplify.h"
#include "triton-riscv/Loops/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_SEPARATEADDRESSTERMS
#include "triton-riscv/Loops/Passes.h.inc"

namespace {

/// Restates each address as invariant terms plus 64-bit multiples of the indices. From here on no
/// pass assumes anything of an offset.
void separateAddressTerms(func::FuncOp kernel) {
  DenseMap<Operation *, LinearTerms> byLoop;
  kernel.walk([&](Operation *access) {
    OpOperand *address = addressOperand(access);
    if (!address)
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
