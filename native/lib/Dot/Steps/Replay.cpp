#include "Dot/Steps/Replay.h"

#include "Rewriting/Simplify.h"

namespace mlir::trv {

constexpr int64_t kFieldBytes = 8;

bool Replay::isPossible(const Product &product, const Factor &factor) {
  if (!product.loadsMayWait)
    return false;
  scf::ForOp loop = product.steps;
  DenseSet<Operation *> written;
  loop.walk([&](StoreOp store) { written.insert(bufferOf(store.getAddress())); });
  auto isLasting = [&](LoadOp load) {
    BufferOp buffer = bufferOf(load.getAddress());
    bool lasts = !load.getScratch() || (buffer && !isInside(buffer, loop) &&
                                        !written.contains(buffer) && !written.contains(nullptr));
    return lasts ? WalkResult::advance() : WalkResult::interrupt();
  };
  return !factor.code().walk(isLasting).wasInterrupted();
}

Replay::Replay(Builder &before, const Product &product, const Factor &factor, int64_t steps,
               size_t numbers)
    : factor(&factor), numbers(numbers) {
  scf::ForOp loop = product.steps;
  for (Value input : factor.inputs())
    if (!hoistValue(input, loop))
      scalars.push_back(input);
  records = BufferOp::create(before, before.getI64Type(),
                             steps * (numbers + scalars.size()) * kFieldBytes);
}

Value Replay::addressOf(Builder &b, Value step, size_t field) const {
  Value record = b.mul(step, b.i64(int64_t(numbers + scalars.size()) * kFieldBytes));
  return b.add(b.add(records, record), b.i64(int64_t(field) * kFieldBytes));
}

void Replay::record(Builder &b, Value step, ValueRange given) const {
  for (size_t field : llvm::seq(numbers + scalars.size()))
    b.storeScratch(field < numbers ? given[field] : scalars[field - numbers],
                   addressOf(b, step, field));
}

Replay::Step Replay::at(Builder &b, Value step) const {
  auto load = [&](size_t field, Type type) {
    return b.loadScratch(addressOf(b, step, field), type);
  };
  IRMapping earlier;
  for (auto [place, scalar] : llvm::enumerate(scalars))
    earlier.map(scalar, load(numbers + place, scalar.getType()));
  auto number = [&](size_t field) { return load(field, b.getI64Type()); };
  return {factor->with(earlier), llvm::map_to_vector(llvm::seq(numbers), number)};
}

} // namespace mlir::trv
