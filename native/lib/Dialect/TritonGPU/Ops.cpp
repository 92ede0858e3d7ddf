#include "triton-riscv/Dialect/TritonGPU/Ops.h"

#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace mlir::trv::ttg;

/// Address spaces follow, such as `local|global_read`. One thread runs a whole program, so they
/// make no difference.
ParseResult BarrierOp::parse(OpAsmParser &parser, OperationState &) {
  StringRef ignored;
  do {
    if (parser.parseKeyword(&ignored))
      return failure();
  } while (succeeded(parser.parseOptionalVerticalBar()));
  return success();
}

void BarrierOp::print(OpAsmPrinter &printer) { printer << " all"; }

#include "triton-riscv/Dialect/TritonGPU/Dialect.cpp.inc"

#define GET_OP_CLASSES
#include "triton-riscv/Dialect/TritonGPU/Ops.cpp.inc"

void TritonGPUDialect::initialize() { addOperations<BarrierOp>(); }
