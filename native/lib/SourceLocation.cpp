#include "triton-riscv/SourceLocation.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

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

trv::FullPaths trv::shortenSourcePaths(Operation *root, ArrayRef<std::string> folders) {
  FullPaths fullPaths;
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](FileLineColRange place) -> std::optional<Attribute> {
    StringAttr full = place.getFilename();
    for (StringRef folder : folders) {
      StringRef rest = full;
      if (isLibrary(full) || !rest.consume_front(folder.rtrim('/')) || !rest.consume_front("/"))
        continue;
      auto shortened = StringAttr::get(root->getContext(), rest);
      fullPaths[shortened] = full;
      return FileLineColRange::get(shortened, place.getStartLine(), place.getStartColumn());
    }
    return place;
  });
  replacer.recursivelyReplaceElementsIn(root, /*replaceAttrs=*/false, /*replaceLocs=*/true);
  return fullPaths;
}
