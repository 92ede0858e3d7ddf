#ifndef TRITON_RISCV_REGISTRATION_H
#define TRITON_RISCV_REGISTRATION_H

namespace llvm {
class raw_ostream;
}

namespace mlir {
class DialectRegistry;

namespace trv {

/// The dialects of every stage, with the interface models that our pipelines use.
void registerDialects(DialectRegistry &registry);

/// Our passes and pipelines, and the upstream passes that they run.
void registerPasses();

void printVersion(llvm::raw_ostream &out);

} // namespace trv
} // namespace mlir

#endif
