// Rewrites a Triton kernel as Linalg on tensors. Pointers become 64-bit integers, so no address or
// mask has to follow a pattern, and control flow carries pointers as it does any number.
//
//   %p = tt.addptr %base, %i          %p = linalg.generic ins(%i) { base + 4 * i }
//   %x = tt.load %p, %m          =>   %x = linalg.generic ins(%p, %m) { trv.load p if m else 0 }
//
// This file has the walk, calls and control flow. Inline assembly and unknown extern functions are
// all that it refuses of valid Triton.

#include "Lowering.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Iterators.h"
#include "triton-riscv/Diagnostics.h"
#include "triton-riscv/Dialect/TritonGPU/Ops.h"
#include "triton-riscv/SourceLocation.h"
#include "triton-riscv/TritonToLinalg/Passes.h"

namespace mlir::trv {

#define GEN_PASS_DEF_TRITONTOLINALG
#include "triton-riscv/TritonToLinalg/Passes.h.inc"

Type lowerType(Type type) {
  if (auto block = dyn_cast<RankedTensorType>(type))
    return block.clone(lowerType(block.getElementType()));
  return isa<tt::PointerType>(type) ? IntegerType::get(type.getContext(), 64) : type;
}

static SmallVector<Type> lowerTypes(TypeRange types) {
  return llvm::map_to_vector(types, lowerType);
}

static bool isTritonType(Type type) {
  if (auto block = dyn_cast<RankedTensorType>(type))
    return !block.getEncoding() && isTritonType(block.getElementType()) &&
           llvm::all_of(block.getShape(), [](int64_t n) { return n > 0 && !(n & (n - 1)); });
  if (auto pointer = dyn_cast<tt::PointerType>(type))
    return !isa<ShapedType, IndexType>(pointer.getPointee()) && isTritonType(pointer.getPointee());
  return type.isSignlessIntOrIndexOrFloat();
}

Lowering::Lowering(func::FuncOp kernel, bool fuseMultiplyAdd, int64_t mostOperations)
    : Builder(kernel.getLoc(), &kernel.front(), kernel.front().end()), kernel(kernel),
      fuseMultiplyAdd(fuseMultiplyAdd), mostOperations(mostOperations) {
  gatherConstantsIn(&kernel.front());
}

Values Lowering::operandsOf(Operation *op) const {
  Values operands;
  for (Value operand : op->getOperands())
    operands.push_back((*this)[operand]);
  return operands;
}

Value Lowering::hidden(unsigned argument) {
  return kernel.getArguments().take_back(kHiddenArguments)[argument];
}

Value Lowering::call(StringRef name, LLVM::LLVMFunctionType type, ValueRange arguments) {
  if (!findCFunction(kernel->getParentOfType<ModuleOp>(), name)) {
    OpBuilder outside(kernel);
    LLVM::LLVMFuncOp::create(outside, kernel.getLoc(), name, type);
  }
  return LLVM::CallOp::create(*this, type, name, arguments).getResult();
}

InFlightDiagnostic Lowering::refuse() {
  refused = true;
  FileLineColLoc line = findSourceLine(getLoc());
  if (!line)
    return mlir::emitError(getLoc());
  InFlightDiagnostic error = mlir::emitError(line);
  Location outermost = getLoc();
  while (auto site = outermost->findInstanceOf<CallSiteLoc>())
    outermost = site.getCaller();
  if (FileLineColLoc inKernel = findSourceLine(outermost); inKernel && inKernel != line)
    error.attachNote(inKernel) << "called from this line of the kernel";
  return error;
}

Values Lowering::lowerBody(Block &block, ValueRange arguments) {
  Location enclosing = getLoc();
  mapping.map(block.getArguments(), arguments);
  for (Operation &op : block.without_terminator())
    if (!refused)
      lowerOperation(&op);
  setLoc(enclosing);
  if (!refused)
    return operandsOf(block.getTerminator());
  // Placeholders, so that the enclosing operations can finish before all is thrown away.
  return UnrealizedConversionCastOp::create(
             *this, lowerTypes(block.getTerminator()->getOperandTypes()), ValueRange())
      .getResults();
}

void Lowering::lowerRegion(Region &from, Region &to, function_ref<void(ValueRange)> terminate) {
  InsertionGuard guard(*this);
  SmallVector<Location> locations(from.getNumArguments(), getLoc());
  Block *block = createBlock(&to, {}, lowerTypes(from.getArgumentTypes()), locations);
  terminate(lowerBody(from.front(), block->getArguments()));
}

void Lowering::lowerOperation(Operation *op) {
  setLoc(op->getLoc());
  for (tt::CallOp site : llvm::reverse(calls))
    setLoc(CallSiteLoc::get(getLoc(), site.getLoc()));
  if (++operations > mostOperations)
    return void(pastLimit(Limit::Size, refuse())
                << "the kernel is too long: with its calls inlined and each static_range unrolled, "
                << "it passes the limit of " << mostOperations
                << " operations here; use range in place of tl.static_range");
  for (Type type : op->getResultTypes())
    if (!isTritonType(type))
      return void(refuse() << type << " is not a type of Triton's: a block's extents are powers "
                           << "of two, and it has no layout");

  if (storages)
    checkBounds(*this, op);
  std::optional<Values> results = lowerControl(op);
  for (auto family :
       {lowerElementwise, lowerShape, lowerMemory, lowerReduction, lowerDot, lowerDebugging})
    if (!results)
      results = family(*this, op);
  if (refused)
    return;
  if (!results)
    return void(refuse() << "'" << op->getName() << "' is not part of Triton's language");
  if (results->empty() && op->use_empty())
    return;
  if (!llvm::equal(TypeRange(*results), lowerTypes(op->getResultTypes())))
    return void(refuse() << "the results of '" << op->getName() << "' do not fit its operands");
  mapping.map(op->getResults(), *results);
}

std::optional<Values> Lowering::lowerControl(Operation *op) {
  auto onGrid = [&](unsigned first, StringRef axis) {
    return Values{hidden(first + axis[0] - 'x')};
  };
  if (auto query = dyn_cast<tt::ProgramIdOp>(op))
    return onGrid(kProgramId, query.getAxis());
  if (auto query = dyn_cast<tt::NumProgramsOp>(op))
    return onGrid(kGridExtent, query.getAxis());
  if (auto site = dyn_cast<tt::CallOp>(op))
    return lowerCall(site);
  if (auto choice = dyn_cast<scf::IndexSwitchOp>(op))
    return lowerSwitch(choice, 0);
  if (isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op))
    return lowerStructured(op);
  if (isa<LLVM::CallOp>(op) && !op->getNumOperands() && op->use_empty()) {
    insert(op->clone())->setLoc(getLoc()); // From trv-mark-waits.
    return Values();
  }
  // One thread runs a whole program, and a launch ends before the next begins.
  if (isa<ttg::BarrierOp, tt::GridWaitOp, tt::GridLaunchOp, LLVM::AssumeOp>(op))
    return Values();
  return std::nullopt;
}

Values Lowering::lowerCall(tt::CallOp op) {
  auto callee = SymbolTable::lookupNearestSymbolFrom<tt::FuncOp>(op, op.getCalleeAttr());
  if (!callee || !llvm::equal(callee.getArgumentTypes(), op.getOperandTypes())) {
    refuse() << "no function '" << op.getCallee() << "' takes these arguments";
    return {};
  }
  if (llvm::is_contained(calls, op)) {
    refuse() << "'" << op.getCallee() << "' calls itself, which Triton does not allow";
    return {};
  }
  calls.push_back(op);
  Values results = lowerBody(callee.front(), operandsOf(op));
  calls.pop_back();
  return results;
}

/// Lifting branches leaves switches on a flag that says which return was taken.
Values Lowering::lowerSwitch(scf::IndexSwitchOp op, unsigned firstCase) {
  if (firstCase == op.getNumCases())
    return lowerBody(op.getDefaultBlock(), {});
  Value flag = (*this)[op.getArg()];
  if (auto widened = flag.getDefiningOp<arith::IndexCastUIOp>())
    flag = widened.getIn();
  Value taken = arith::CmpIOp::create(*this, arith::CmpIPredicate::eq, flag,
                                      integer(flag.getType(), op.getCases()[firstCase]));
  return branch(
      taken, [&] { return lowerBody(op.getCaseBlock(firstCase), {}); },
      [&] { return lowerSwitch(op, firstCase + 1); });
}

Values Lowering::lowerStructured(Operation *op) {
  auto copy = [&](Operation *source, ValueRange operands) {
    Operation *made = insert(source->cloneWithoutRegions());
    made->setOperands(operands);
    made->setLoc(getLoc());
    made->setDiscardableAttrs(getDictionaryAttr({})); // Hints for a GPU's pipeliner.
    for (Value result : made->getResults())
      result.setType(lowerType(result.getType()));
    return made;
  };
  Operation *made = copy(op, operandsOf(op));
  for (unsigned i = 0; i < op->getNumRegions(); ++i)
    if (Region &from = op->getRegion(i); !from.empty())
      lowerRegion(from, made->getRegion(i),
                  [&](ValueRange results) { copy(from.front().getTerminator(), results); });
  return made->getResults();
}

/// Most splats end up captured as scalars, which leaves their blocks unused.
static void eraseDeadCode(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isOpTriviallyDead(op))
      op->erase();
  });
}

/// Combiners and mapped functions run once for each element, and have no room for blocks.
static LogicalResult verifyScalarBodies(Operation *kernel) {
  WalkResult result = kernel->walk([](tensor::EmptyOp block) {
    for (Operation *outer = block->getParentOp(); outer; outer = outer->getParentOp())
      if (isa<linalg::GenericOp, ReduceOp, ScanOp>(outer)) {
        mlir::emitError(block.getLoc(),
                        "a combiner or a mapped function works on scalars, and cannot use blocks");
        return WalkResult::interrupt();
      }
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

static LogicalResult lowerKernel(tt::FuncOp source, const TritonToLinalgOptions &options) {
  if (source.getNumResults())
    return emitError(source.getLoc(), "a kernel cannot return a value");
  for (BlockArgument argument : source.getArguments())
    if (isa<ShapedType>(argument.getType()) || !isTritonType(argument.getType()))
      return emitError(argument.getLoc(), "a kernel takes numbers and pointers, not ")
             << argument.getType();

  OpBuilder builder(source);
  SmallVector<Type> types = lowerTypes(source.getArgumentTypes());
  if (options.checkBounds)
    types.push_back(builder.getI64Type());
  types.append(kArena, builder.getI32Type());
  types.push_back(builder.getI64Type());
  auto kernel = func::FuncOp::create(builder, source.getLoc(), source.getName(),
                                     builder.getFunctionType(types, {}));
  auto arguments = kernel.addEntryBlock()->getArguments().drop_back(kHiddenArguments);
  for (auto [from, to] : llvm::zip(source.getArguments(), arguments))
    to.setLoc(from.getLoc());

  Lowering lowering(kernel, options.fuseMultiplyAdd, options.limit);
  lowering.translatesAddresses = options.translateAddresses;
  if (options.checkBounds)
    lowering.storages = arguments.back();
  lowering.lowerBody(source.front(), ValueRange(arguments.take_front(source.getNumArguments())));
  func::ReturnOp::create(lowering);
  if (lowering.hasFailed())
    return failure();
  eraseDeadCode(kernel);
  return verifyScalarBodies(kernel);
}

namespace {

struct TritonToLinalg : impl::TritonToLinalgBase<TritonToLinalg> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<tt::FuncOp> sources(getOperation().getOps<tt::FuncOp>());
    auto branches = [](Region *region) {
      if (region->getBlocks().size() < 2)
        return WalkResult::advance();
      return WalkResult(emitError(region->getLoc(), "run trv-lift-branches first"));
    };
    if (getOperation().walk(branches).wasInterrupted())
      return signalPassFailure();
    TritonToLinalgOptions options{fuseMultiplyAdd, checkBounds, translateAddresses, limit};
    for (tt::FuncOp source : sources)
      if (source.isPublic() && failed(lowerKernel(source, options)))
        return signalPassFailure();
    for (tt::FuncOp source : sources)
      source.erase();
  }
};

} // namespace
} // namespace mlir::trv
