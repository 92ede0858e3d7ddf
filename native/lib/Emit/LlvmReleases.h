// Where the machine-code interfaces of LLVM 23 differ from those of 21 and 22.
#ifndef TRITON_RISCV_EMIT_LLVMRELEASES_H
#define TRITON_RISCV_EMIT_LLVMRELEASES_H

#include "llvm/Config/llvm-config.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"

namespace mlir::trv {

/// For what one release gives by pointer and another by reference.
template <typename T>
const T &referent(const T *pointer) {
  return *pointer;
}
template <typename T>
const T &referent(const T &reference) {
  return reference; // NOLINT(bugprone-return-const-ref-from-parameter): LLVM's own, never temporary
}

inline llvm::StringRef nameOf(const llvm::SubtargetFeatureKV &feature) {
#if LLVM_VERSION_MAJOR < 23
  return feature.Key;
#else
  return feature.key();
#endif
}

inline llvm::MCContext createContext(const llvm::TargetMachine &backEnd,
                                     const llvm::SourceMgr &sources) {
#if LLVM_VERSION_MAJOR < 23
  return llvm::MCContext(backEnd.getTargetTriple(), backEnd.getMCAsmInfo(),
                         backEnd.getMCRegisterInfo(), backEnd.getMCSubtargetInfo(), &sources,
                         &backEnd.Options.MCOptions);
#else
  return llvm::MCContext(backEnd.getTargetTriple(), backEnd.getMCAsmInfo(),
                         backEnd.getMCRegisterInfo(), backEnd.getMCSubtargetInfo(), &sources);
#endif
}

inline llvm::MCTargetAsmParser *createInstructionParser(const llvm::TargetMachine &backEnd,
                                                        llvm::MCAsmParser &parser) {
  const llvm::MCSubtargetInfo &cpu = referent(backEnd.getMCSubtargetInfo());
#if LLVM_VERSION_MAJOR < 23
  return backEnd.getTarget().createMCAsmParser(cpu, parser, *backEnd.getMCInstrInfo(),
                                               backEnd.Options.MCOptions);
#else
  return backEnd.getTarget().createMCAsmParser(cpu, parser, *backEnd.getMCInstrInfo());
#endif
}

} // namespace mlir::trv

#endif
