#include "Vectorize/Pointers.h"
#include "triton-riscv/Vectorize/Passes.h"

#include "Rewriting/Simplify.h"

namespace mlir::trv {
namespace {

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

Pointers::Pointers(LinearTerms &terms) : index(terms.loop.getIndex()) {
  LoopOp loop = terms.loop;
  DenseSet<Value> addresses;
  for (auto sum : to_vector(loop.getBody()->getOps<arith::AddIOp>())) {
    auto isFinal = [&](Operation *user) {
      return user->getBlock() != loop.getBody() || !isa<arith::ArithDialect>(user->getDialect());
    };
    if (!sum.getType().isInteger(64) || llvm::none_of(sum->getUsers(), isFinal) ||
        !terms.varies(sum) || !terms.isLinear(sum, StrideAnalysis::Exact))
      continue;
    // A pointer of its own would save no addition, and take a register.
    if (addresses.contains(sum.getLhs()) && !isInside(sum.getRhs(), loop)) {
      addresses.insert(sum);
      continue;
    }
    Value stride = terms.stride(sum), start = terms.start(sum);
    if (!hoistValue(stride, loop) || !hoistValue(start, loop))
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
    addresses.insert(sum);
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

static void stepPointersIn(Region &region);

static void stepPointers(LoopOp loop) {
  LinearTerms terms(loop);
  Pointers pointers(terms);
  Builder b(loop);
  Value lower = loop.getLower(), upper = loop.getUpper();
  size_t carried = loop.getNumResults();

  auto run = [&] {
    Value goal = pointers.at(b, upper)[pointers.watched()];
    Values state = loop.getInitial();
    state.append(pointers.at(b, lower));
    state = b.doWhile(state, [&](ValueRange now) {
      pointers.bind(b, now.drop_front(carried),
                    [](Value old, Value stepped) { old.replaceAllUsesWith(stepped); });
      for (auto [argument, value] : llvm::zip(loop.getCarried(), now))
        argument.replaceAllUsesWith(value);
      auto &body = loop.getBody()->getOperations();
      b.getInsertionBlock()->getOperations().splice(b.getInsertionPoint(), body, body.begin(),
                                                    std::prev(body.end()));
      Values stepped = pointers.advance(b, now.drop_front(carried), b.i64(loop.getStep()));
      Values next{b.compare(arith::CmpIPredicate::ne, stepped[pointers.watched()], goal)};
      llvm::append_range(next, loop.getYielded());
      next.append(stepped);
      return next;
    });
    // Outermost first, so that inner loops find their starts a constant apart.
    stepPointersIn(state.front().getDefiningOp()->getRegion(0));
    state.truncate(carried);
    return state;
  };
  Value runs = b.compare(arith::CmpIPredicate::slt, lower, upper);
  loop->replaceAllUsesWith(b.branch(runs, run, [&] { return Values(loop.getInitial()); }));
  loop.erase();
}

static void stepPointersIn(Region &region) {
  SmallVector<LoopOp> outermost;
  region.walk<WalkOrder::PreOrder>([&](LoopOp loop) {
    outermost.push_back(loop);
    return WalkResult::skip();
  });
  for (LoopOp loop : outermost)
    stepPointers(loop);
}

static void stepPointers(func::FuncOp kernel) { stepPointersIn(kernel.getBody()); }

#define GEN_PASS_DEF_STEPPOINTERS
#include "triton-riscv/Vectorize/Passes.h.inc"

namespace {

struct StepPointers : impl::StepPointersBase<StepPointers> {
  void runOnOperation() override { stepPointers(getOperation()); }
};

} // namespace
} // namespace mlir::trv
