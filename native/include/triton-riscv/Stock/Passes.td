include "mlir/Pass/PassBase.td"

def CarryInBuffers : Pass<"trv-carry-in-buffers", "ModuleOp"> {
  let summary = "Pass blocks along control flow in buffers, so that no allocation leaves its block";
}

def ExpandToLoops : Pass<"trv-expand-to-loops", "ModuleOp"> {
  let summary = "Write trv.reduce, trv.scan and trv.histogram as plain loops";
  let dependentDialects = ["arith::ArithDialect", "bufferization::BufferizationDialect",
                           "linalg::LinalgDialect", "memref::MemRefDialect", "scf::SCFDialect",
                           "tensor::TensorDialect"];
}

def AllocateInArena : Pass<"trv-allocate-in-arena", "ModuleOp"> {
  let summary = "Give each memref.alloc a fixed place in the thread's arena";
  let dependentDialects = ["arith::ArithDialect", "LLVM::LLVMDialect"];
}

def WithholdFromBuddy : Pass<"trv-withhold-from-buddy", "ModuleOp"> {
  let summary = "Lower to loops the Linalg operations that Buddy's vectoriser may get wrong";
  let dependentDialects = ["affine::AffineDialect", "memref::MemRefDialect", "scf::SCFDialect"];
}

def RunBuddy : Pass<"trv-run-buddy", "ModuleOp"> {
  let summary = "Pipe the module through buddy-opt's vectoriser";
  let options = [Option<"program", "program", "std::string", "", "Path of buddy-opt">];
  let dependentDialects = ["affine::AffineDialect", "memref::MemRefDialect", "scf::SCFDialect",
                           "ub::UBDialect", "vector::VectorDialect"];
}
