// Passes each descriptor's parts in its place. Casts stand between what has been rewritten and what
// has not, so the order does not matter, and they cancel at the end.
#include "DescriptorAccess.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Transforms/DialectConversion.h"
#include "triton-riscv/FrontEnd/Passes.h"

namespace mlir::trv {
#define GEN_PASS_DEF_EXPANDDESCRIPTORS
#include "triton-riscv/FrontEnd/Passes.h.inc"

namespace {

bool hasDescriptor(TypeRange types) {
  return llvm::any_of(types, llvm::IsaPred<tt::DescriptorType>);
}

SmallVector<Type> expandTypes(TypeRange types) {
  SmallVector<Type> expanded;
  for (Type type : types)
    if (auto descriptor = dyn_cast<tt::DescriptorType>(type))
      expanded.append(partTypes(descriptor));
    else
      expanded.push_back(type);
  return expanded;
}

class Expansion {
public:
  explicit Expansion(MLIRContext *context) : b(context) {}

  void run(ModuleOp module) {
    SmallVector<Operation *> users;
    module.walk([&](Operation *op) {
      if (hasDescriptor(op->getOperandTypes()) || hasDescriptor(op->getResultTypes()))
        users.push_back(op);
    });
    module.walk([&](Block *block) { expandArguments(*block); });
    for (Operation *op : users)
      expandOperation(op);
    module.walk([&](tt::FuncOp function) {
      function.setType(
          b.getFunctionType(function.getArgumentTypes(), expandTypes(function.getResultTypes())));
    });
    reconcileUnrealizedCasts(casts);
  }

private:
  SmallVector<Value> partsOf(ValueRange values) {
    SmallVector<Value> parts;
    for (Value value : values)
      if (hasDescriptor(value.getType()))
        llvm::append_range(parts, convert(value, expandTypes(value.getType()), value.getLoc()));
      else
        parts.push_back(value);
    return parts;
  }

  ValueRange convert(ValueRange from, TypeRange to, Location loc) {
    return casts.emplace_back(UnrealizedConversionCastOp::create(b, loc, to, from)).getResults();
  }

  void replace(ValueRange values, ValueRange parts) {
    for (Value value : values) {
      size_t count = expandTypes(value.getType()).size();
      value.replaceAllUsesWith(
          count == 1 ? parts[0]
                     : convert(parts.take_front(count), value.getType(), value.getLoc())[0]);
      parts = parts.drop_front(count);
    }
  }

  void expandArguments(Block &block) {
    auto function = block.isEntryBlock() ? dyn_cast<tt::FuncOp>(block.getParentOp()) : nullptr;
    b.setInsertionPointToStart(&block);
    for (unsigned index = block.getNumArguments(); index--;) {
      BlockArgument argument = block.getArgument(index);
      if (!hasDescriptor(argument.getType()))
        continue;
      SmallVector<Type> types = expandTypes(argument.getType());
      for (Type type : llvm::reverse(types))
        if (function) // It keeps the type and the attributes in step.
          (void)function.insertArgument(index + 1, type, b.getDictionaryAttr({}),
                                        argument.getLoc());
        else
          block.insertArgument(index + 1, type, argument.getLoc());
      replace(argument, block.getArguments().slice(index + 1, types.size()));
      if (function)
        (void)function.eraseArgument(index);
      else
        block.eraseArgument(index);
    }
  }

  void expandOperation(Operation *op) {
    b.setInsertionPoint(op);
    if (isDescriptorAccess(op))
      return accessThroughPointers(op, partsOf(op->getOperand(0)));
    if (auto branch = dyn_cast<BranchOpInterface>(op)) {
      for (unsigned index = 0; index < op->getNumSuccessors(); ++index) {
        MutableOperandRange passed =
            branch.getSuccessorOperands(index).getMutableForwardedOperands();
        passed.assign(partsOf(OperandRange(passed)));
      }
      return;
    }
    replace(op->getResults(), createExpanded(op));
    op->erase();
  }

  SmallVector<Value> createExpanded(Operation *op) {
    if (auto made = dyn_cast<tt::MakeDescriptorOp>(op))
      return createParts(made);
    Location loc = op->getLoc();
    SmallVector<Type> types = expandTypes(op->getResultTypes());
    SmallVector<Value> parts, operands = partsOf(op->getOperands());
    if (isa<ub::PoisonOp>(op)) {
      for (Type type : types)
        parts.push_back(ub::PoisonOp::create(b, loc, type));
    } else if (isa<arith::SelectOp>(op)) {
      for (size_t part = 1; part <= types.size(); ++part)
        parts.push_back(arith::SelectOp::create(b, loc, operands[0], operands[part],
                                                operands[part + types.size()]));
    } else { // Calls, returns and structured control flow pass on any number of values.
      OperationState state(loc, op->getName(), operands, types, op->getAttrs());
      for (Region &region : op->getRegions())
        state.addRegion()->takeBody(region);
      llvm::append_range(parts, b.create(state)->getResults());
    }
    return parts;
  }

  OpBuilder b;
  SmallVector<UnrealizedConversionCastOp> casts;
};

struct ExpandDescriptors : impl::ExpandDescriptorsBase<ExpandDescriptors> {
  void runOnOperation() override { Expansion(&getContext()).run(getOperation()); }
};

} // namespace
} // namespace mlir::trv
