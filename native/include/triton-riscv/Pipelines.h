#ifndef TRITON_RISCV_PIPELINES_H
#define TRITON_RISCV_PIPELINES_H

#include "triton-riscv/Target.h"

#include <string>

namespace mlir {
class OpPassManager;

namespace trv {

/// The forms that a kernel takes, in order.
enum class Stage { Ttir, Linalg, Vector, Llir, Asm, Object };

/// How Linalg becomes loops.
enum class Lowering { Vector, Scalar, Buddy };

struct PipelineOptions {
  Target target;
  Lowering lowering = Lowering::Vector;
  bool fuseMultiplyAdd = true;
  bool remarks = false;
  std::string buddyOpt;
  /// The entry's symbol, if not NAME_programs.
  std::string symbol;
  /// Adds a last argument, the table of storages, and checks each access against it.
  bool checkBounds = false;
  /// For a launch on a board over ssh, where integers hold the host's addresses.
  bool translateAddresses = false;
};

/// Adds the passes that lead from the stage before to `stage`. For `Llir` they end in the LLVM
/// dialect.
void buildStagePipeline(OpPassManager &pm, Stage stage, const PipelineOptions &options);

void registerPipelines();

} // namespace trv
} // namespace mlir

#endif
