#ifndef TRITON_RISCV_VECTORIZE_STRIPS_H
#define TRITON_RISCV_VECTORIZE_STRIPS_H

#include "Vectorize/LoopShape.h"

namespace mlir::trv {

/// Replaces the loop by loops over strips of lanes.
///
/// On RVV a strip is as long as `vsetvli` says, so the code suits any vector length. Other CPUs run
/// full strips of a fixed width, and the scalar loop stays for what is left.
/// A loop that does a major part of the kernel's work may have its body copied, to run faster.
void emitStrips(LoopShape &shape, const CostModel &cpu, Width width, bool isMajor);

/// The same for a scan along the loop. Each strip is scanned in its registers, and its last lane is
/// carried to the next.
void emitScanStrips(LoopShape &shape, const CostModel &cpu, Width width);

} // namespace mlir::trv

#endif
