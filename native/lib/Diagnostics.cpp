#include "triton-riscv/Diagnostics.h"

#include "llvm/Support/FormatVariadic.h"

namespace mlir::trv {

static StringRef nameOf(DiagnosticSeverity severity) {
  constexpr StringLiteral names[] = {"note", "warning", "error", "remark"};
  return names[static_cast<int>(severity)];
}

static std::string render(const Diagnostic &diagnostic, const FullPaths &fullPaths) {
  std::string text;
  llvm::raw_string_ostream out(text);
  if (FileLineColLoc line = findSourceLine(diagnostic.getLocation())) {
    StringAttr file = fullPaths.lookup_or(line.getFilename(), line.getFilename());
    out << file.getValue() << ":" << line.getLine() << ":" << line.getColumn() << ": ";
  }
  out << nameOf(diagnostic.getSeverity()) << ": " << diagnostic << "\n";
  for (const Diagnostic &note : diagnostic.getNotes())
    out << render(note, fullPaths);
  return text;
}

InFlightDiagnostic pastLimit(Limit limit, InFlightDiagnostic error) {
  Diagnostic &diagnostic = *error.getUnderlyingDiagnostic();
  diagnostic.getMetadata().emplace_back(StringAttr::get(
      diagnostic.getLocation().getContext(), limit == Limit::Arena ? "arena-limit" : "size-limit"));
  return error;
}

void Messages::add(Diagnostic &diagnostic, const FullPaths &fullPaths) {
  std::string text = render(diagnostic, fullPaths);
  if (diagnostic.getMetadata().empty())
    return add(diagnostic.getSeverity(), text);
  add(diagnostic.getSeverity(), text,
      cast<StringAttr>(diagnostic.getMetadata().front().getAsAttribute()));
}

void Messages::add(DiagnosticSeverity severity, const std::string &text, StringRef kind) {
  if (!seen.insert(text).second)
    return;
  if (!keep) {
    llvm::errs() << text;
    return;
  }
  // A file's name may hold any bytes.
  std::string valid = llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text);
  kept.push_back(
      llvm::json::Object{{"severity", nameOf(severity)}, {"kind", kind.str()}, {"text", valid}});
}

std::string Messages::toJson() const {
  return llvm::formatv("{0}\n", llvm::json::Value(llvm::json::Array(kept)));
}

} // namespace mlir::trv
