#include "Pointers.h"

namespace mlir::trv {
namespace {
using Values = Builder::Values;

std::pair<Value, int64_t> peelConstant(Value value) {
  uint64_t constant = 0;
  while (auto sum = value.getDefiningOp<arith::AddIOp>()) {
    if (!constantOf(sum.getRhs()))
      break;
    constant += *constantOf(sum.getRhs());
    value = sum.getLhs();
  }
  return {value, constant};
}

} // namespace

Pointers::Pointers(scf::ForOp loop, LinearAnalysis &analysis) : index(loop.getInductionVar()) {
  for (auto sum : to_vector(loop.getBody()->getOps<arith::AddIOp>())) {
    auto isFinal = [&](Operation *user) {
      return user->getBlock() != loop.getBody() || !isa<arith::ArithDialect>(user->getDialect());
    };
    if (!sum.getType().isInteger(64) || llvm::none_of(sum->getUsers(), isFinal) ||
        !analysis.varies(sum))
      continue;
    Value stride = analysis.stride(sum, LinearAnalysis::Exact);
    if (!stride || !hoistValue(stride, loop))
      continue;
    Value start = analysis.start(sum);
    if (!hoistValue(start, loop))
      continue;

    auto [root, offset] = peelConstant(start);
    auto distance = [offset = offset](const Pointer &pointer) -> int64_t {
      return uint64_t(offset) - peelConstant(pointer.start).second;
    };
    auto *near = llvm::find_if(pointers, [&, root = root](const Pointer &pointer) {
      return isEqualConstantIntOrValue(pointer.stride, stride) &&
             peelConstant(pointer.start).first == root && llvm::isInt<12>(distance(pointer));
    });
    if (near == pointers.end())
      near = &pointers.emplace_back(Pointer{start, stride, {}});
    near->members.emplace_back(sum, distance(*near));
  }
}

Values Pointers::at(Builder &b, Value position) const {
  Values state{position};
  for (const Pointer &pointer : pointers)
    state.push_back(b.add(pointer.start, b.mul(position, pointer.stride)));
  return state;
}

Values Pointers::advance(Builder &b, ValueRange state, Value steps) const {
  Values next{b.add(state[0], steps)};
  for (auto [pointer, value] : llvm::zip(pointers, state.drop_front()))
    next.push_back(b.add(value, b.mul(steps, pointer.stride)));
  return next;
}

void Pointers::bind(Builder &b, ValueRange state, function_ref<void(Value, Value)> report) const {
  report(index, state[0]);
  for (auto [pointer, value] : llvm::zip(pointers, state.drop_front()))
    for (auto [member, distance] : pointer.members)
      report(member, b.add(value, b.i64(distance)));
}

unsigned Pointers::watched() const {
  for (auto [position, pointer] : llvm::enumerate(pointers))
    if (int64_t stride = constantOf(pointer.stride).value_or(0); stride && llvm::isInt<32>(stride))
      return position + 1;
  return 0;
}

void stepPointers(scf::ForOp loop) {
  LinearAnalysis analysis(loop);
  Pointers pointers(loop, analysis);
  Builder b(loop);
  Value lower = loop.getLowerBound(), upper = loop.getUpperBound();
  size_t carried = loop.getNumResults();

  auto run = [&] {
    Value goal = pointers.at(b, upper)[pointers.watched()];
    Values state = loop.getInitArgs();
    state.append(pointers.at(b, lower));
    state = b.doWhile(state, [&](ValueRange now) {
      pointers.bind(b, now.drop_front(carried),
                    [](Value old, Value stepped) { old.replaceAllUsesWith(stepped); });
      for (auto [argument, value] : llvm::zip(loop.getRegionIterArgs(), now))
        argument.replaceAllUsesWith(value);
      auto &body = loop.getBody()->getOperations();
      b.getInsertionBlock()->getOperations().splice(b.getInsertionPoint(), body, body.begin(),
                                                    std::prev(body.end()));
      Values stepped = pointers.advance(b, now.drop_front(carried), loop.getStep());
      Values next{b.compare(arith::CmpIPredicate::ne, stepped[pointers.watched()], goal)};
      llvm::append_range(next, loop.getYieldedValues());
      next.append(stepped);
      return next;
    });
    state.truncate(carried);
    return state;
  };
  Value runs = b.compare(arith::CmpIPredicate::slt, lower, upper);
  // The loops inside one that never runs are still on the caller's list, so it may not just go.
  if (constantOf(runs) == 0)
    return;
  loop->replaceAllUsesWith(b.branch(runs, run, [&] { return Values(loop.getInitArgs()); }));
  loop.erase();
}

} // namespace mlir::trv
