#include "triton-riscv/SourceLocation.h"

#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;

static bool isLibrary(StringRef file) {
  return file.contains("/triton/language/") || file.contains("/triton_riscv/libdevice") ||
         file.contains("/_inductor/runtime/");
}

FileLineColLoc trv::findSourceLine(Location loc) {
  FileLineColLoc found;
  // The walk visits a callee before its caller.
  loc->walk([&](Location part) {
    auto line = dyn_cast<FileLineColLoc>(part);
    if (!line)
      return WalkResult::advance();
    found = line;
    return isLibrary(line.getFilename()) ? WalkResult::advance() : WalkResult::interrupt();
  });
  return found;
}
