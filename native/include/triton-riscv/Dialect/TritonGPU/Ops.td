include "mlir/IR/OpBase.td"

def TritonGPU_Dialect : Dialect {
  let name = "ttg";
  let cppNamespace = "::mlir::trv::ttg";
  let summary = "The one operation of Triton's GPU dialect that its front end writes";
}

def TTG_BarrierOp : Op<TritonGPU_Dialect, "barrier"> {
  let hasCustomAssemblyFormat = 1;
}
