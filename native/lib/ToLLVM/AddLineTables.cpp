// Gives each function a DWARF subprogram and each operation one Python line, for objdump, perf and
// gdb. Call stacks are flattened by findSourceLine, which also keeps the folder that Triton is
// installed in out of the object.
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "triton-riscv/SourceLocation.h"
#include "triton-riscv/ToLLVM/Passes.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/Support/Path.h"

namespace mlir::trv {
#define GEN_PASS_DEF_ADDLINETABLES
#include "triton-riscv/ToLLVM/Passes.h.inc"
} // namespace mlir::trv

using namespace mlir;
using namespace mlir::LLVM;

static DIFileAttr describeFile(FileLineColLoc line) {
  StringRef path = line.getFilename();
  // Readers take a relative folder to be below the first file's, so it goes into the name.
  if (llvm::sys::path::is_relative(path))
    return DIFileAttr::get(line.getContext(), path, "");
  return DIFileAttr::get(line.getContext(), llvm::sys::path::filename(path),
                         llvm::sys::path::parent_path(path));
}

static DISubprogramAttr describeFunction(LLVMFuncOp function, FileLineColLoc line) {
  MLIRContext *context = function.getContext();
  auto newId = [&] { return DistinctAttr::create(UnitAttr::get(context)); };
  DIFileAttr file = describeFile(line);
  auto unit = DICompileUnitAttr::get(newId(), llvm::dwarf::DW_LANG_C, file,
                                     StringAttr::get(context, "triton-riscv"),
                                     /*isOptimized=*/true, DIEmissionKind::Full);
  auto type = DISubroutineTypeAttr::get(context, llvm::dwarf::DW_CC_normal, {});
  return DISubprogramAttr::get(context, newId(), unit, file, function.getSymNameAttr(),
                               /*linkageName=*/{}, file, line.getLine(), line.getLine(),
                               DISubprogramFlags::Definition | DISubprogramFlags::Optimized, type,
                               /*retainedNodes=*/{}, /*annotations=*/{});
}

static void addLineTable(LLVMFuncOp function, FileLineColLoc start) {
  MLIRContext *context = function.getContext();
  DISubprogramAttr subprogram = describeFunction(function, start);
  function.getBody().walk([&](Operation *op) {
    FileLineColLoc line = trv::findSourceLine(op->getLoc());
    if (!line)
      return op->setLoc(UnknownLoc::get(context));
    if (line.getFilename() == start.getFilename())
      return op->setLoc(line);
    auto scope = DILexicalBlockFileAttr::get(context, subprogram, describeFile(line), 0);
    op->setLoc(FusedLoc::get(context, {line}, scope));
  });
  function->setLoc(FusedLoc::get(context, {start}, subprogram));
}

namespace {

struct AddLineTables : trv::impl::AddLineTablesBase<AddLineTables> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<LLVMFuncOp>())
      if (FileLineColLoc start = trv::findSourceLine(function.getLoc());
          start && !function.isExternal())
        addLineTable(function, start);
  }
};

} // namespace
