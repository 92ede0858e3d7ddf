#include "Builder/Builder.h"
#include "mlir/IR/Matchers.h"
#include "triton-riscv/Blocks/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_COMBINEPAIRS
#include "triton-riscv/Blocks/Passes.h.inc"

namespace {

void combinePairs(linalg::ReduceOp reduce) {
  Value pairs = reduce.getInputs()[0];
  int64_t axis = reduce.getDimensions()[0];
  Operation *combiner = &reduce.getBody()->front();
  auto start = reduce.getInits()[0].getDefiningOp<linalg::FillOp>();
  Attribute identity;
  if (shapeOf(pairs)[axis] != 2 || shapeOf(pairs).size() == 1 || !start ||
      !matchPattern(start.value(), m_Constant(&identity)) ||
      identity != Builder::identityOf(combiner->getName(), start.value().getType()))
    return;
  Builder b(reduce);
  ArrayRef<int64_t> shape = shapeOf(reduce.getResult(0));
  auto half = [&](int64_t which) {
    SmallVector<AffineExpr> element = b.dimensions(shape.size());
    element.insert(element.begin() + axis, b.getAffineConstantExpr(which));
    return Builder::Input(pairs, element);
  };
  reduce->replaceAllUsesWith(b.generic(
      shape, {half(0), half(1)}, [&](ValueRange in) { return Values{b.repeat(combiner, in)}; }));
  reduce.erase();
}

struct CombinePairs : impl::CombinePairsBase<CombinePairs> {
  void runOnOperation() override { getOperation().walk(combinePairs); }
};

} // namespace
} // namespace mlir::trv
