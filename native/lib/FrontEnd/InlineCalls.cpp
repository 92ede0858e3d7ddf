// Inlines from each kernel downwards, so that every operation is copied just once.
#include "mlir/IR/IRMapping.h"
#include "triton-riscv/Dialect/Triton/Ops.h"
#include "triton-riscv/FrontEnd/Passes.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::trv {
#define GEN_PASS_DEF_INLINECALLS
#include "triton-riscv/FrontEnd/Passes.h.inc"

namespace {

SmallVector<tt::CallOp> callsIn(Operation *root) {
  SmallVector<tt::CallOp> calls;
  root->walk([&](tt::CallOp call) { calls.push_back(call); });
  return calls;
}

bool mayInline(tt::FuncOp callee, tt::CallOp call) {
  return callee && callee.getBody().hasOneBlock() &&
         callee->getAttr("noinline") != BoolAttr::get(call.getContext(), true) &&
         llvm::equal(callee.getArgumentTypes(), call.getOperandTypes()) &&
         llvm::equal(callee.front().getTerminator()->getOperandTypes(), call.getResultTypes());
}

/// Returns the calls that were copied.
SmallVector<tt::CallOp> replaceByBody(tt::CallOp call, Block &body) {
  OpBuilder builder(call);
  IRMapping mapping;
  mapping.map(body.getArguments(), call.getInputs());
  SmallVector<tt::CallOp> copied;
  for (Operation &op : body.without_terminator())
    builder.clone(op, mapping)->walk([&](Operation *copy) {
      if (!isa<UnknownLoc>(call.getLoc()))
        copy->setLoc(CallSiteLoc::get(copy->getLoc(), call.getLoc()));
      if (auto inner = dyn_cast<tt::CallOp>(copy))
        copied.push_back(inner);
    });
  for (auto [result, value] : llvm::zip(call.getResults(), body.getTerminator()->getOperands()))
    result.replaceAllUsesWith(mapping.lookup(value));
  call.erase();
  return copied;
}

struct InlineCalls : impl::InlineCallsBase<InlineCalls> {
  using Base::Base;

  void runOnOperation() override {
    copies = 0;
    SymbolTable symbols(getOperation());
    SmallVector<tt::FuncOp> functions(getOperation().getOps<tt::FuncOp>());
    SetVector<Operation *> needed;
    for (tt::FuncOp function : functions)
      if (function.isPublic())
        needed.insert(function);
    for (unsigned next = 0; next < needed.size(); ++next) {
      SetVector<Operation *> callers;
      callers.insert(needed[next]);
      inlineAll(callsIn(needed[next]), symbols, callers);
      for (tt::CallOp call : callsIn(needed[next]))
        if (Operation *callee = symbols.lookup(call.getCallee()))
          needed.insert(callee);
    }
    for (tt::FuncOp function : functions)
      if (!needed.contains(function))
        function.erase();
  }

  /// The lowering inlines or refuses what is left.
  void inlineAll(ArrayRef<tt::CallOp> calls, SymbolTable &symbols,
                 SetVector<Operation *> &callers) {
    for (tt::CallOp call : calls) {
      auto callee = symbols.lookup<tt::FuncOp>(call.getCallee());
      if (copies < limit && mayInline(callee, call) && callers.insert(callee)) {
        callee.walk([&](Operation *) { ++copies; });
        inlineAll(replaceByBody(call, callee.front()), symbols, callers);
        callers.pop_back();
      }
    }
  }

  int64_t copies = 0;
};

} // namespace
} // namespace mlir::trv
