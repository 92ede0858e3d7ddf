#include "Fusion/Planning/Footprints.h"

#include "Analysis/Masks.h"
#include "Fusion/Planning/Probe.h"

namespace mlir::trv {
namespace {

/// Tests at run time what the mask does not prove: that the lanes before the active ones, from
/// which the footprint is reckoned, hold tame addresses. Null if there is no such test.
Value buildDoubt(Builder &b, const Probe &probe, const LinearForm &addresses) {
  // Larger strides could overflow the test of two footprints itself.
  constexpr int64_t kLargestStride = int64_t(1) << 40;
  Value doubt = b.boolean(false);
  SetVector<Operation *> assumed;
  Values lasts;
  for (auto [loop, stride] : llvm::zip_equal(probe.nest, addresses.strides)) {
    StrideAnalysis analysis(loop);
    lasts.push_back(b.i64(analysis.loop.getLength() - 1));
    if (probe.mask && isPrefixMask(probe.mask, analysis))
      continue;
    analysis.findAssumed(probe.address, assumed);
    Value shifted = b.add(stride, b.i64(kLargestStride));
    doubt =
        b.bitOr(doubt, b.compare(arith::CmpIPredicate::ugt, shifted, b.i64(2 * kLargestStride)));
  }
  for (Operation *extension : assumed) {
    std::optional<LinearForm> offsets =
        linearForm(extension->getOperand(0), probe.nest, StrideAnalysis::Exact);
    if (!offsets)
      return nullptr;
    doubt = b.bitOr(doubt, overflows(b, *offsets, lasts));
  }
  return doubt;
}

std::optional<Footprint> takeApart(Builder &b, const Probe &probe, unsigned rank) {
  std::optional<LinearForm> form =
      probe.address ? linearForm(probe.address, probe.nest, StrideAnalysis::Assumed) : std::nullopt;
  Value doubt = form ? buildDoubt(b, probe, *form) : nullptr;
  if (!doubt)
    return std::nullopt;
  Footprint footprint{{form->base, Values(rank, b.i64(0))}, doubt};
  for (auto [dimension, stride] : llvm::zip_equal(probe.dimensions, form->strides))
    footprint.addresses.strides[dimension] = stride;
  return footprint;
}

} // namespace

Footprints buildFootprints(func::FuncOp kernel, Evaluator &evaluator) {
  Footprints footprints;
  kernel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    Builder b(op);
    if (auto store = dyn_cast<StoreOp>(op))
      footprints[op] = {{store.getAddress(), {}}, b.boolean(false)};
    auto generic = dyn_cast<linalg::GenericOp>(op);
    if (!generic)
      return WalkResult::advance();
    if (Operation *access = soleAccess(generic)) {
      Probe probe(generic, addressOperand(access)->get(), maskOf(access), evaluator);
      if (std::optional<Footprint> footprint = takeApart(b, probe, generic.getNumLoops()))
        footprints[op] = *footprint;
    }
    return WalkResult::skip();
  });
  return footprints;
}

} // namespace mlir::trv
