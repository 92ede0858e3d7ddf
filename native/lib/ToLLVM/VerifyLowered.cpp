// The last check before LLVM, which answers with a crash or with minutes of work where this gives
// a source line.
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "triton-riscv/ToLLVM/Passes.h"
#include "llvm/TargetParser/RISCVTargetParser.h"

namespace mlir::trv {
#define GEN_PASS_DEF_VERIFYLOWERED
#include "triton-riscv/ToLLVM/Passes.h.inc"
} // namespace mlir::trv

using namespace mlir;

/// The widest value with a use: a 64-bit address for each byte in a group of eight registers.
constexpr int64_t kMaxRegisters = 64;
/// LLVM splits fixed vectors on any CPU, so they get at least this much for each register.
constexpr unsigned kMinFixedBits = 128;

namespace {

struct VerifyLowered : trv::impl::VerifyLoweredBase<VerifyLowered> {
  using VerifyLoweredBase::VerifyLoweredBase;

  LogicalResult verifyVector(Operation *op, VectorType type) {
    if (type.isScalable() && !(scalable && vectorBits))
      return emitError(op->getLoc()) << type << " is scalable, but the target's vectors are not";
    Type element = type.getElementType();
    int64_t bits =
        type.getNumElements() * (element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : 64);
    int64_t registers =
        llvm::divideCeil(bits, type.isScalable() ? llvm::RISCV::RVVBitsPerBlock
                                                 : std::max<unsigned>(vectorBits, kMinFixedBits));
    if (registers > kMaxRegisters)
      return emitError(op->getLoc())
             << type << " needs " << registers << " registers; the limit is " << kMaxRegisters;
    return success();
  }

  LogicalResult verifyOperation(Operation *op) {
    if (!isa<ModuleOp>(op) && !isa_and_nonnull<LLVM::LLVMDialect>(op->getDialect()))
      return emitError(op->getLoc()) << "'" << op->getName() << "' was not lowered";
    for (Type type : op->getResultTypes())
      if (auto vector = dyn_cast<VectorType>(type); vector && failed(verifyVector(op, vector)))
        return failure();
    return success();
  }

  void runOnOperation() override {
    auto anyFails = [&](bool casts) {
      auto visit = [&](Operation *op) -> WalkResult {
        return isa<UnrealizedConversionCastOp>(op) == casts ? verifyOperation(op) : success();
      };
      return getOperation().walk<WalkOrder::PreOrder>(visit).wasInterrupted();
    };
    // A cast is usually only the symptom of an operation that was left.
    if (anyFails(/*casts=*/false) || anyFails(/*casts=*/true))
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace
