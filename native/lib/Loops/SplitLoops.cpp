// Cuts block loops where their conditions change, so that most elements see none.
//
//   for j in [0, 1024)                        n = clamp(size - first, 0, 1024)
//     load if first + j < size else 0   =>    for j in [0, n)     load
//                                             for j in [n, 1024)  0
//
// A vector loop is also cut wherever `(first + j) % m` wraps, and then sees a counter in its place.
// Last, every address is restated as a sum of invariant terms and multiples of the loop indices.
#include "Analysis/Strides.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

namespace mlir::trv {
#define GEN_PASS_DEF_SPLITLOOPS
#include "triton-riscv/Transforms/Passes.h.inc"

namespace {
using Predicate = arith::CmpIPredicate;
using Conditions = llvm::SmallSetVector<Value, 4>;

/// A longer body is not copied unless the copy is known to shrink.
constexpr unsigned kLongestCopiedBody = 64;

void collectConjuncts(Value condition, Conditions &conjuncts) {
  if (auto both = condition.getDefiningOp<arith::AndIOp>()) {
    collectConjuncts(both.getLhs(), conjuncts);
    collectConjuncts(both.getRhs(), conjuncts);
  } else if (constantOf(condition).value_or(0) == 0) {
    conjuncts.insert(condition);
  }
}

Conditions conjunctsOf(Value condition) {
  Conditions conjuncts;
  collectConjuncts(condition, conjuncts);
  return conjuncts;
}

/// A condition holds for the first `count` iterations; if `exact`, for no others.
struct Prefix {
  Value count;
  bool exact;
};

std::optional<Prefix> prefixOf(Value condition, scf::ForOp loop, LinearAnalysis &analysis) {
  Builder b(loop);
  Value none = b.i64(0), all = b.i64(extentOf(loop));
  if (!isInside(condition, loop))
    return Prefix{b.select(condition, all, none), true};
  auto compare = condition.getDefiningOp<arith::CmpIOp>();
  if (!compare || compare.getPredicate() == Predicate::eq ||
      compare.getPredicate() == Predicate::ne)
    return std::nullopt;

  Predicate predicate = compare.getPredicate();
  auto isAny = [&](std::initializer_list<Predicate> list) {
    return llvm::is_contained(list, predicate);
  };
  bool isSigned = isAny({Predicate::slt, Predicate::sle, Predicate::sgt, Predicate::sge});
  bool strict = isAny({Predicate::slt, Predicate::sgt, Predicate::ult, Predicate::ugt});
  bool bounded = isAny({Predicate::slt, Predicate::sle, Predicate::ult, Predicate::ule});
  Value counter = compare.getLhs(), bound = compare.getRhs();
  bool swapped = analysis.varies(bound);
  if (swapped)
    std::swap(counter, bound), bounded = !bounded;
  if (analysis.constantStride(counter, LinearAnalysis::Exact) != 1 || !hoistValue(bound, loop))
    return std::nullopt;
  Value first = analysis.start(counter);
  if (!hoistValue(first, loop))
    return std::nullopt;

  auto stepsTo = [&](Value limit) {
    return b.resize(b.sub(b.maximum(limit, first, isSigned), first), b.getI64Type(), false);
  };
  if (bounded && strict)
    return Prefix{b.minimum(stepsTo(bound), all, false), analysis.cannotWrap(counter)};
  // A lower bound that holds at first goes on holding until the counter overflows.
  Type type = first.getType();
  Value limit = bounded
                    ? bound
                    : b.integer(isSigned ? llvm::maxIntN(type.getIntOrFloatBitWidth()) : -1, type);
  Value last = b.i64(extentOf(loop) - 1);
  if (bounded || !analysis.cannotWrap(counter))
    last = b.minimum(stepsTo(limit), last, false);
  Value count = b.add(last, b.i64(1));
  Value holds = swapped ? b.compare(predicate, bound, first) : b.compare(predicate, first, bound);
  return Prefix{b.select(holds, count, none), bounded && analysis.cannotWrap(counter)};
}

/// Lets `restate` replace each condition that something in `loop` acts on.
void restateConditions(scf::ForOp loop, function_ref<Value(Builder &, Conditions)> restate) {
  loop.getBody()->walk([&](Operation *op) {
    if (isa<arith::AndIOp>(op))
      return;
    Builder b(op);
    for (OpOperand &operand : op->getOpOperands())
      if (operand.get().getType().isInteger(1))
        if (Value replacement = restate(b, conjunctsOf(operand.get())))
          operand.set(replacement);
  });
}

Value maskOf(Operation *access) {
  auto load = dyn_cast<LoadOp>(access);
  return load ? load.getMask() : cast<StoreOp>(access).getMask();
}

/// Leaves `loop` with the iterations in which all its prefix masks hold, and adds one for the rest.
void splitAtMasks(scf::ForOp loop, LinearAnalysis *lanes) {
  LinearAnalysis analysis(loop);
  SmallVector<Conditions> masks;
  unsigned size = 0;
  loop.getBody()->walk([&](Operation *op) {
    ++size;
    if (addressOperand(op))
      masks.push_back(conjunctsOf(maskOf(op)));
  });

  Builder b(loop);
  Conditions prefixes;
  Value count = loop.getUpperBound();
  bool exact = true;
  for (const Conditions &mask : masks)
    for (Value condition : mask) {
      if (prefixes.contains(condition) || (lanes && lanes->varies(condition)))
        continue;
      if (std::optional<Prefix> prefix = prefixOf(condition, loop, analysis)) {
        count = prefixes.empty() ? prefix->count : b.minimum(count, prefix->count, false);
        exact &= prefix->exact;
        prefixes.insert(condition);
      }
    }
  auto shared = [](const Conditions &a, const Conditions &b) {
    return size_t(llvm::count_if(a, [&](Value condition) { return b.contains(condition); }));
  };
  auto isDecided = [&](const Conditions &mask) {
    return shared(mask, prefixes) % prefixes.size() == 0;
  };
  if (prefixes.empty() || (size > kLongestCopiedBody && !(exact && llvm::all_of(masks, isDecided))))
    return;

  if (constantOf(count) != extentOf(loop)) {
    b.setInsertionPointAfter(loop);
    IRMapping mapping;
    auto rest = cast<scf::ForOp>(b.clone(*loop, mapping));
    loop->replaceAllUsesWith(rest);
    rest.getInitArgsMutable().assign(loop.getResults());
    rest.setLowerBound(count);
    loop.setUpperBound(count);
    Conditions failing;
    for (Value condition : prefixes)
      failing.insert(mapping.lookupOrDefault(condition));
    if (exact)
      restateConditions(rest, [&](Builder &at, Conditions conjuncts) {
        return shared(conjuncts, failing) == failing.size() ? at.boolean(false) : nullptr;
      });
  }
  restateConditions(loop, [&](Builder &at, Conditions conjuncts) -> Value {
    if (!conjuncts.remove_if([&](Value condition) { return prefixes.contains(condition); }))
      return nullptr;
    Value remaining = at.boolean(true);
    for (Value condition : conjuncts)
      remaining = at.bitAnd(condition, remaining);
    return remaining;
  });
}

/// Only the first part of a loop is split further, so code grows with the rank, not exponentially.
void splitNests(Block &block, LinearAnalysis *lanes) {
  for (Operation *op : to_vector(llvm::make_pointer_range(block))) {
    if (op->hasAttr(kColdAttr))
      continue;
    auto loop = dyn_cast<scf::ForOp>(op);
    std::optional<LinearAnalysis> own;
    if (loop && loop->hasAttr(kExtentAttr))
      splitAtMasks(loop, lanes);
    if (op->hasAttr(kVectorAttr))
      own.emplace(loop);
    for (Region &region : op->getRegions())
      for (Block &nested : region)
        splitNests(nested, own ? &*own : lanes);
  }
}

/// Drops `buffer[j] += 0`, which is what becomes of a masked sum past its mask.
void dropIdleUpdate(StoreOp store) {
  auto sum = store.getValue().getDefiningOp<arith::AddFOp>();
  bool addsZero =
      sum && sum->hasAttr(kPlainSumAttr) && matchPattern(sum.getRhs(), m_AnyZeroFloat());
  auto load = (addsZero ? sum.getLhs() : store.getValue()).getDefiningOp<LoadOp>();
  if (load && load.getScratch() && load.getAddress() == store.getAddress() &&
      load->getBlock() == store->getBlock() && store->getParentOp()->hasAttr(kExtentAttr))
    store.erase();
}

void splitAtWraps(scf::ForOp loop) {
  LinearAnalysis analysis(loop);
  SmallVector<std::pair<Operation *, Value>> wraps;
  for (Operation *op : to_vector(llvm::make_pointer_range(*loop.getBody())))
    if (analysis.isWrappingIndex(op))
      if (Value first = analysis.start(op->getOperand(0)); hoistValue(first, loop))
        wraps.emplace_back(op, first);
  if (wraps.empty())
    return;

  Builder b(loop);
  Value upper = loop.getUpperBound(), one = b.i64(1);
  int64_t usual = extentOf(loop);
  Builder::Values initial = loop.getInitArgs();
  initial.push_back(loop.getLowerBound());
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(loop->getUses()));
  // Not in front of the loop, which is about to move.
  b.setInsertionPointAfter(loop);
  Builder::Values results = b.doWhile(initial, [&](ValueRange state) {
    Value begin = state.back(), further = b.sub(b.sub(upper, begin), one);
    for (auto [op, first] : wraps) {
      Type type = first.getType();
      Value divisor = op->getOperand(1), zero = b.zero(type), from = b.resize(begin, type);
      Value dividend = b.add(first, from), atBegin = b.repeat(op, {dividend, divisor});
      // Outside the positive range a run has one element, for which `atBegin` is exact.
      Value positive = b.compare(Predicate::sge, dividend, zero);
      positive = b.bitAnd(positive, b.compare(Predicate::sgt, divisor, zero));
      Value room = b.sub(divisor, b.createOrFold<arith::RemSIOp>(dividend, divisor));
      room = b.sub(room, b.integer(1, type));
      Value largest = b.integer(llvm::maxIntN(type.getIntOrFloatBitWidth()), type);
      room = b.select(positive, b.minimum(room, b.sub(largest, dividend)), zero);
      further = b.minimum(further, b.resize(room, b.getI64Type()));
      usual = std::min(usual, constantOf(divisor).value_or(usual));

      if (isa<arith::RemSIOp, arith::RemUIOp>(op)) {
        Value atZero = b.sub(atBegin, from);
        Builder inside(op);
        atBegin = inside.add(atZero, inside.resize(loop.getInductionVar(), type));
      }
      op->getResult(0).replaceAllUsesWith(atBegin);
    }
    Value end = b.add(b.add(begin, one), further);
    loop->moveBefore(b.getInsertionBlock(), b.getInsertionPoint());
    loop.setLowerBound(begin);
    loop.setUpperBound(end);
    loop.getInitArgsMutable().assign(state.drop_back());
    Builder::Values next{b.compare(Predicate::slt, end, upper)};
    llvm::append_range(next, loop.getResults());
    next.push_back(end);
    return next;
  });
  for (OpOperand *use : uses)
    use->set(results[cast<OpResult>(use->get()).getResultNumber()]);
  loop->setAttr(kUsualLengthAttr, OpBuilder(loop).getI64IntegerAttr(usual));
}

void separateAddressTerms(func::FuncOp kernel) {
  DenseMap<Operation *, LinearAnalysis> analyses;
  kernel.walk([&](Operation *access) {
    OpOperand *operand = addressOperand(access);
    if (!operand)
      return;
    Value address = operand->get();
    SmallVector<std::pair<Value, Value>> terms;
    for (auto loop = access->getParentOfType<scf::ForOp>(); loop && loop->hasAttr(kExtentAttr);
         loop = loop->getParentOfType<scf::ForOp>()) {
      LinearAnalysis &analysis = analyses.try_emplace(loop, loop).first->second;
      if (Value stride = analysis.stride(address, LinearAnalysis::Address)) {
        terms.emplace_back(loop.getInductionVar(), stride);
        address = analysis.start(address);
      }
    }
    Builder b(access);
    for (auto [index, stride] : llvm::reverse(terms))
      address = b.add(address, b.mul(index, stride));
    operand->set(address);
  });
}

struct SplitLoops : impl::SplitLoopsBase<SplitLoops> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    splitNests(kernel.getBody().front(), nullptr);
    simplify(kernel);
    kernel.walk(dropIdleUpdate);
    kernel.walk([](scf::ForOp loop) {
      if (loop->hasAttr(kVectorAttr))
        splitAtWraps(loop);
    });
    separateAddressTerms(kernel);
    hoistInvariants(kernel, /*loads=*/false);
    simplify(kernel);
  }
};

} // namespace
} // namespace mlir::trv
