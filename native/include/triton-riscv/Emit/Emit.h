#ifndef TRITON_RISCV_EMIT_EMIT_H
#define TRITON_RISCV_EMIT_EMIT_H

#include "triton-riscv/Emit/Machine.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace llvm {
class Module;
}

namespace mlir {
class MLIRContext;
} // namespace mlir

namespace mlir::trv {

/// Sets the LLVM options that suit the machine, except those given on the command line.
void tuneLlvm(const Machine &machine);

/// Records the machine in the module, so that `llc` alone gives the same kind of code.
void setMachine(llvm::Module &module, const Machine &machine);

/// Runs `passes`, in the syntax of `opt -passes`, or ours if it is empty.
llvm::Error optimize(llvm::Module &module, const Machine &machine, llvm::StringRef passes);

llvm::Expected<std::string> emitAssembly(llvm::Module &module, const Machine &machine);

/// Assembling the text is much cheaper than generating code twice, and cannot disagree with it.
llvm::Expected<std::string> assemble(llvm::MemoryBufferRef assembly, const Machine &machine);

/// A remark for each source line whose inner loop reloads a spilled vector.
void reportSpills(llvm::StringRef assembly, MLIRContext &context);

} // namespace mlir::trv

#endif
