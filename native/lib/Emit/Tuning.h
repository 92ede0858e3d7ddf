// Every choice about how LLVM treats our code. triton-riscv-compile takes LLVM's own flags, and
// --llvm-passes, so another choice can be tried without a rebuild.
#ifndef TRITON_RISCV_EMIT_TUNING_H
#define TRITON_RISCV_EMIT_TUNING_H

namespace mlir::trv {

/// Our passes have already fused, tiled and vectorised. What is left is to tidy scalar code and to
/// hoist it out of loops, so there is no vectoriser, no unrolling, and nothing that calls libc.
constexpr char kLlvmPasses[] =
    "function("
    "lower-expect,sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "reassociate,"
    "loop-mssa(loop-rotate,licm),"
    "simplifycfg,instcombine<no-verify-fixpoint>,"
    "early-cse<memssa>,instcombine<no-verify-fixpoint>,"
    "loop-mssa(licm),"
    "adce,simplifycfg"
    "),globaldce";

struct LlvmOption {
  const char *name, *value;
};

constexpr LlvmOption kCommonOptions[] = {
    // Our loops step their own pointers: see Vectorize/Pointers.h.
    {"disable-lsr", "true"},
    // Rare copies of a line go last, since a debugger stops only at the line's lowest address.
    {"force-loop-cold-block", "true"},
};

constexpr LlvmOption kRiscvOptions[] = {
    // Float constants come from integer registers: LLVM leaves some of their loads inside loops.
    {"riscv-lower-fpimm-cost", "3"},
    // The scheduler moves loads up until a full register tile spills.
    {"enable-misched", "false"},
    // Or the copy of a whole group of registers that one edge needs is made for both.
    {"phi-elim-split-all-critical-edges", "true"},
    // In their default form LLVM 21 cannot see that scalable splats are not NaN, and then folds
    // `isnan(maxnum(x, 1.0))` to true.
    {"use-constant-fp-for-scalable-splat", "true"},
};

} // namespace mlir::trv

#endif
