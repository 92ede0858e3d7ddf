#include "Builder/Builder.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "triton-riscv/ToLLVM/Passes.h"

namespace mlir::trv {

#define GEN_PASS_DEF_LOWERATOMICS
#include "triton-riscv/ToLLVM/Passes.h.inc"

namespace {

Value pointerTo(Builder &b, Value address) {
  return LLVM::IntToPtrOp::create(b, b.getType<LLVM::LLVMPointerType>(), address);
}

Value lower(AtomicRmwOp op) {
  Builder b(op);
  return LLVM::AtomicRMWOp::create(b, *LLVM::symbolizeAtomicBinOp(op.getKind()),
                                   pointerTo(b, op.getAddress()), op.getValue(),
                                   *LLVM::symbolizeAtomicOrdering(op.getOrdering()));
}

/// Swaps the new bits in, and tries again if the element has changed meanwhile.
Value lower(AtomicUpdateOp op) {
  Builder b(op);
  LLVM::AtomicOrdering ordering = *LLVM::symbolizeAtomicOrdering(op.getOrdering());
  Value pointer = pointerTo(b, op.getAddress());
  Value first = LLVM::LoadOp::create(b, op.getType(), pointer, bytesOf(op.getType()),
                                     /*isVolatile=*/false, /*isNonTemporal=*/false,
                                     /*isInvariant=*/false, /*isInvariantGroup=*/false,
                                     LLVM::AtomicOrdering::monotonic);
  auto attempt = [&](ValueRange seen) {
    Value next = b.repeat(op.getRegion(), seen).front();
    Value both = LLVM::AtomicCmpXchgOp::create(b, pointer, seen[0], next, ordering,
                                               orderingOfRead(ordering));
    Value found = LLVM::ExtractValueOp::create(b, both, ArrayRef<int64_t>{0});
    return Values{b.compare(arith::CmpIPredicate::ne, found, seen[0]), found};
  };
  return b.doWhile(first, attempt).front();
}

struct LowerAtomics : impl::LowerAtomicsBase<LowerAtomics> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (!isa<AtomicRmwOp, AtomicUpdateOp>(op))
        return;
      auto direct = dyn_cast<AtomicRmwOp>(op);
      op->getResult(0).replaceAllUsesWith(direct ? lower(direct) : lower(cast<AtomicUpdateOp>(op)));
      op->erase();
    });
  }
};

} // namespace
} // namespace mlir::trv
