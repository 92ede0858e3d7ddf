#include "Fusion/Planning/Probe.h"

#include "Analysis/IndexMaps.h"

namespace mlir::trv {

/// The free block that gives `op` its `element`, at the indices of `point`; else null.
static Value freeElement(Builder &b, linalg::GenericOp op, Value element, Point &point,
                         Evaluator &evaluator) {
  if (!element || !isInside(element, op))
    return element;
  auto argument = dyn_cast<BlockArgument>(element);
  OpOperand *input = argument ? op.getMatchingOpOperand(argument) : nullptr;
  if (!input || !evaluator.isFree(input->get()))
    return nullptr;
  AffineMap own = ownIndices(b.getContext(), point.extents);
  return evaluator.element(
      b, input->get(), composeIndices(op.getMatchingIndexingMap(input), own, point.extents), point);
}

Probe::Probe(linalg::GenericOp op, Value address, Value mask, Evaluator &evaluator) {
  Builder b(op);
  Shape extents = iterationSpace(op);
  b.nest(extents, {}, {}, [&](ValueRange indices) {
    Point point{extents, indices};
    this->address = freeElement(b, op, address, point, evaluator);
    this->mask = freeElement(b, op, mask, point, evaluator);
    for (auto [dimension, index] : llvm::enumerate(indices))
      if (isa<BlockArgument>(index)) {
        nest.push_back(cast<LoopOp>(index.getParentRegion()->getParentOp()));
        dimensions.push_back(dimension);
      }
  });
}

Probe::~Probe() {
  if (!nest.empty())
    nest.front().erase();
}

} // namespace mlir::trv
