#ifndef TRITON_RISCV_EMIT_COMPILE_H
#define TRITON_RISCV_EMIT_COMPILE_H

#include "triton-riscv/Emit/Machine.h"
#include "triton-riscv/Pipelines.h"

namespace mlir::trv {

struct CompileJob {
  std::string input, outputDir;
  Stage from = Stage::Ttir, to = Stage::Object;
  Machine machine;
  PipelineOptions pipeline;
  /// Replaces our list of LLVM passes.
  std::string llvmPasses;
  /// Receives the IR before and after each MLIR pass.
  std::string passDump;
  /// Receives the errors, warnings and remarks as JSON, which are then not printed.
  std::string diagnostics;
  /// A source file below one of these folders is recorded by its path from there.
  std::vector<std::string> sourceRoots;
  bool remarks = false;
  /// Verifies after each MLIR pass, not only after each stage.
  bool verifyEach = false;
};

/// Writes each stage after `from`, up to `to`, as kernel.STAGE, and then kernel.json. Returns false
/// after reporting what went wrong.
bool compile(const CompileJob &job);

} // namespace mlir::trv

#endif
