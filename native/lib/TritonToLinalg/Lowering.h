#ifndef TRITON_RISCV_TRITONTOLINALG_LOWERING_H
#define TRITON_RISCV_TRITONTOLINALG_LOWERING_H

#include "Builder/Builder.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/IRMapping.h"
#include "triton-riscv/Dialect/Triton/Ops.h"
#include "triton-riscv/Dialect/Trv/Ops.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::trv {

/// Pointers become i64, alone and in blocks.
Type lowerType(Type type);

/// Writes the Linalg form of one kernel into a new function, an operation at a time.
class Lowering : public Builder {
public:
  Lowering(func::FuncOp kernel, bool fuseMultiplyAdd, int64_t mostOperations);

  /// Lowers a block's operations at the insertion point, and gives what its terminator returns.
  Values lowerBody(Block &block, ValueRange arguments);
  /// Lowers the one block of `from` into the empty `to`, where `terminate` ends it.
  void lowerRegion(Region &from, Region &to, function_ref<void(ValueRange)> terminate);

  /// What a value of the Triton function has become.
  Value operator[](Value source) const { return mapping.lookup(source); }
  Values operandsOf(Operation *op) const;
  /// The lowered mask, or true for an absent one.
  Value maskOr(Value mask) { return mask ? (*this)[mask] : integer(getI1Type(), 1); }

  Value hidden(unsigned argument);
  /// Calls a function of the runtime, which is declared on first use.
  Value call(StringRef name, LLVM::LLVMFunctionType type, ValueRange arguments);

  /// Reports an error at the user's line for the current operation.
  InFlightDiagnostic refuse();
  bool hasFailed() const { return refused; }

  func::FuncOp kernel;
  const bool fuseMultiplyAdd;
  /// The address of the launch's table of storages, if accesses are checked against it.
  Value storages;
  /// Whether pointers hold a board's addresses, and integers the host's.
  bool translatesAddresses = false;

private:
  void lowerOperation(Operation *op);
  std::optional<Values> lowerControl(Operation *op);
  Values lowerCall(tt::CallOp op);
  Values lowerSwitch(scf::IndexSwitchOp op, unsigned firstCase);
  Values lowerStructured(Operation *op);

  IRMapping mapping;
  /// The calls being inlined, outermost first.
  SmallVector<tt::CallOp> calls;
  int64_t mostOperations, operations = 0;
  bool refused = false;
};

// One function for each family of operations. It gives the results, or nothing for another family.
std::optional<Values> lowerElementwise(Lowering &b, Operation *op);
std::optional<Values> lowerMemory(Lowering &b, Operation *op);
std::optional<Values> lowerShape(Lowering &b, Operation *op);
std::optional<Values> lowerReduction(Lowering &b, Operation *op);
std::optional<Values> lowerDot(Lowering &b, Operation *op);
std::optional<Values> lowerDebugging(Lowering &b, Operation *op);

/// A C string's address, then the three program ids: how the runtime's reporting functions begin.
Values textAndProgram(Lowering &b, std::string text);

/// If `op` reaches memory, adds the test that its active lanes lie in `b.storages`.
void checkBounds(Lowering &b, Operation *op);

enum class AddressSpace { Host, Board };

/// Gives lowered `addresses` back as they are, unless `b.translatesAddresses`.
Value translateAddresses(Lowering &b, Value addresses, AddressSpace to);

/// Calls the overload of `lower` for whichever of `Ops` the operation is.
template <typename... Ops, typename Lower>
std::optional<Values> dispatch(Operation *op, Lower lower) {
  std::optional<Values> results;
  (void)((isa<Ops>(op) && (results = Values{lower(cast<Ops>(op))})) || ...);
  return results;
}

} // namespace mlir::trv

#endif
