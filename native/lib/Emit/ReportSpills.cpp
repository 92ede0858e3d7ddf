// Only the register allocator knows what it spilled, and it says so in the assembly's comments.
#include "mlir/IR/Diagnostics.h"
#include "triton-riscv/Emit/Emit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

void mlir::trv::reportSpills(StringRef assembly, MLIRContext &context) {
  Regex file("^\t\\.file\t([0-9]+) (\"(.*)\" )?\"(.*)\"$");
  Regex position("^\t\\.loc\t([0-9]+) ([1-9][0-9]*) ([0-9]+)");
  // The loop over programs is the first.
  Regex innerLoop("Depth=([2-9]|[1-9][0-9])$");
  Regex vectorReload("(vscale x [0-9]+|32|64)-byte (Folded )?Reload$");

  StringMap<std::string> files;
  Location where = UnknownLoc::get(&context);
  bool hot = false;
  SmallVector<StringRef> parts;
  for (StringRef line : split(assembly, '\n')) {
    if (line.starts_with(".LBB") || line.starts_with("# %bb."))
      hot = false;
    if (innerLoop.match(line)) {
      hot = true;
    } else if (file.match(line, &parts)) {
      files[parts[1]] = parts[3].empty() ? parts[4].str() : (parts[3] + "/" + parts[4]).str();
    } else if (position.match(line, &parts)) {
      where = FileLineColLoc::get(&context, files[parts[1]], std::stoul(parts[2].str()),
                                  std::stoul(parts[3].str()));
    } else if (hot && vectorReload.match(line)) {
      emitRemark(where, "spilled tile: this loop has more live vectors than there are registers");
    }
  }
}
