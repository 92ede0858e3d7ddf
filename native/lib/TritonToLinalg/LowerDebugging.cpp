#include "Lowering.h"

#include "triton-riscv/SourceLocation.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::trv {

Values textAndProgram(Lowering &b, std::string text) {
  text.push_back('\0');
  Block *module = b.kernel->getBlock();
  auto globals = module->getOps<LLVM::GlobalOp>();
  OpBuilder outside(b.kernel);
  auto global = LLVM::GlobalOp::create(
      outside, b.getLoc(), LLVM::LLVMArrayType::get(b.getI8Type(), text.size()),
      /*isConstant=*/true, LLVM::Linkage::Private,
      "text." + std::to_string(std::distance(globals.begin(), globals.end())),
      b.getStringAttr(text));
  return {LLVM::AddressOfOp::create(b, global), b.hidden(kProgramId), b.hidden(kProgramId + 1),
          b.hidden(kProgramId + 2)};
}

static void printLine(Lowering &b, const std::string &format, ValueRange values) {
  Values arguments = textAndProgram(b, "pid (%u, %u, %u)" + format);
  llvm::append_range(arguments, values);
  b.call("triton_riscv_print",
         LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(), arguments[0].getType(),
                                     /*isVarArg=*/true),
         arguments);
}

/// An element as printf takes it, and its format.
static std::pair<Value, std::string> printable(Lowering &b, Value element, bool isPointer, bool hex,
                                               bool isSigned) {
  unsigned digits = llvm::divideCeil(element.getType().getIntOrFloatBitWidth(), 4);
  if (isPointer || hex)
    return {b.convert(b.bitsOf(element), b.getI64Type(), /*isSigned=*/false),
            isPointer ? "0x%llx" : llvm::formatv("0x%0{0}llx", digits).str()};
  if (isa<FloatType>(element.getType()))
    return {b.convert(element, b.getF64Type()), "%f"};
  return {b.convert(element, b.getI64Type(), isSigned), isSigned ? "%lld" : "%llu"};
}

/// One line for each element, laid out as on a GPU: `pid (0, 0, 0) idx ( 3) prefix: 42`.
static Values lower(Lowering &b, tt::PrintOp op) {
  std::string prefix;
  for (char c : op.getPrefix())
    prefix.append(c == '%' ? 2 : 1, c);
  if (op.getValues().empty())
    printLine(b, prefix, {});
  for (OpOperand &operand : op->getOpOperands()) {
    unsigned number = operand.getOperandNumber();
    auto body = [&](ValueRange in) {
      Values values;
      SmallVector<std::string> indices;
      for (auto [axis, extent] : llvm::enumerate(shapeOf(operand.get()))) {
        values.push_back(b.position(axis));
        indices.push_back(llvm::formatv("%{0}u", std::to_string(extent - 1).size()));
      }
      auto [value, format] =
          printable(b, in[0], isa<tt::PointerType>(getElementTypeOrSelf(operand.get())),
                    op.getHex(), op.getIsSigned()[number]);
      values.push_back(value);
      std::string label =
          op.getNumOperands() > 1 ? llvm::formatv("(operand {0}) ", number).str() : "";
      printLine(b, " idx (" + llvm::join(indices, ", ") + ")" + prefix + label + format, values);
      return Values();
    };
    b.elementwise(b[operand.get()], body, /*pure=*/false);
  }
  return {};
}

static Values lower(Lowering &b, tt::AssertOp op) {
  Value holds = b[op.getCondition()];
  while (!shapeOf(holds).empty() && !holds.getDefiningOp<linalg::FillOp>())
    holds = b.reduce<arith::AndIOp>(holds, 0);
  std::string message = op.getMessage().str();
  if (FileLineColLoc source = findSourceLine(b.getLoc()))
    message =
        llvm::formatv("{0}:{1}: {2}", source.getFilename().getValue(), source.getLine(), message);
  Value violated = arith::XOrIOp::create(b, b.unsplat(holds), b.integer(b.getI1Type(), 1));
  scf::IfOp::create(b, violated, [&](OpBuilder &, Location) {
    Values arguments = textAndProgram(b, message);
    b.call("triton_riscv_assert_fail",
           LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(),
                                       llvm::to_vector(TypeRange(arguments))),
           arguments);
    scf::YieldOp::create(b);
  });
  return {};
}

std::optional<Values> lowerDebugging(Lowering &b, Operation *op) {
  return dispatch<tt::PrintOp, tt::AssertOp>(op, [&](auto typed) { return lower(b, typed); });
}

} // namespace mlir::trv
