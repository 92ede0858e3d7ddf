#ifndef TRITON_RISCV_DIAGNOSTICS_H
#define TRITON_RISCV_DIAGNOSTICS_H

#include "mlir/IR/Diagnostics.h"
#include "triton-riscv/SourceLocation.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/JSON.h"

namespace mlir::trv {

/// The limits that a caller may want to tell from other errors, as an autotuner does.
enum class Limit { Arena, Size };

/// Marks `error` as the refusal of a kernel that is past `limit`.
InFlightDiagnostic pastLimit(Limit limit, InFlightDiagnostic error);

/// All that one compilation has to say. It is printed at once, or else kept for a program to read.
class Messages {
public:
  explicit Messages(bool keep) : keep(keep) {}

  void add(Diagnostic &diagnostic, const FullPaths &fullPaths);
  /// `text` is whole lines. A text that was added before is dropped: unrolled and versioned code
  /// would say the same thing many times.
  void add(DiagnosticSeverity severity, const std::string &text, StringRef kind = "other");
  /// A list of objects, each with its "severity", "kind" and "text".
  std::string toJson() const;

private:
  bool keep;
  llvm::StringSet<> seen;
  llvm::json::Array kept;
};

} // namespace mlir::trv

#endif
