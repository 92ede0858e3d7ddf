#ifndef TRITON_RISCV_KERNELINFO_H
#define TRITON_RISCV_KERNELINFO_H

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace mlir::trv {

/// What a launcher must know of a kernel.
struct KernelInfo {
  std::string name;
  std::string symbol;
  uint64_t arenaBytes = 0;
  std::vector<std::string> arguments;

  /// One line that needs no escapes in LLVM IR or assembly. It travels as the module's `ident`,
  /// so that either text is enough to finish the compile.
  std::string toIdent() const;
  static std::optional<KernelInfo> findIdent(llvm::StringRef text);

  std::string toJson() const;
};

} // namespace mlir::trv

#endif
