#include "FloatCodec.h"
#include "triton-riscv/Math/Passes.h"

namespace mlir::trv {

#define GEN_PASS_DEF_EXPANDROUNDING
#include "triton-riscv/Math/Passes.h.inc"

namespace {

struct ExpandRounding : impl::ExpandRoundingBase<ExpandRounding> {
  void runOnOperation() override {
    getOperation().walk([](RoundToBfloatOp op) {
      Builder b(op);
      op.replaceAllUsesWith(bfloatBits({b, op.getReal()}, Rounding::NearestEven).value);
      op.erase();
    });
  }
};

} // namespace
} // namespace mlir::trv
