include "mlir/Pass/PassBase.td"

// The options are the fields of Target.
class TargetPass<string name> : Pass<name, "::mlir::func::FuncOp"> {
  let options = [
    Option<"scalable", "scalable", "bool", "true", "Emit RVV code for any vector length">,
    Option<"vectorBits", "vector-bits", "unsigned", "256", "Bits in a register; 0 for none">,
    Option<"vectorRegisters", "vector-registers", "unsigned", "32", "Vector registers">,
    Option<"half", "half", "bool", "true", "The target computes in f16">,
    Option<"remarks", "remarks", "bool", "false", "Report each slow path">,
  ];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect", "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect",
    "::mlir::trv::TrvDialect", "::mlir::vector::VectorDialect",
  ];
}

def PrepareBlocks : TargetPass<"trv-prepare-blocks"> {
  let summary = "Restate reductions and dots in the forms that vectorise";
}

def CarryBlocks : Pass<"trv-carry-blocks", "::mlir::func::FuncOp"> {
  let summary = "Take blocks out of the control flow, as scalar offsets or in buffers";
  let dependentDialects = ["::mlir::tensor::TensorDialect", "::mlir::trv::TrvDialect"];
}

def Fuse : TargetPass<"trv-fuse"> {
  let summary = "Turn Linalg into as few loop nests as memory order allows";
}

def PlaceBuffers : Pass<"trv-place-buffers", "::mlir::func::FuncOp"> {
  let summary = "Give each buffer an offset in the arena, by liveness";
  let options = [Option<"limit", "limit", "int64_t", "64 << 20", "Most bytes in the arena">];
}

def ScheduleNests : TargetPass<"trv-schedule-nests"> {
  let summary = "Choose each nest's vector dimension and loop order";
}

def SplitLoops : Pass<"trv-split-loops", "::mlir::func::FuncOp"> {
  let summary = "Turn prefix masks and wrapping indices into trip counts";
}

def Vectorize : TargetPass<"trv-vectorize"> {
  let summary = "Widen the chosen loops into vector code";
}
