#include "triton-riscv/KernelInfo.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using mlir::trv::KernelInfo;

static std::string percentEncode(StringRef text) {
  std::string encoded;
  for (char c : text)
    encoded += isAlnum(c) || c == '_' ? std::string(1, c) : "%" + toHex(StringRef(&c, 1));
  return encoded;
}

static std::string percentDecode(StringRef text) {
  std::string decoded;
  while (!text.empty()) {
    bool escape = text.front() == '%';
    decoded += escape ? fromHex(text.substr(1, 2)) : text.take_front().str();
    text = text.drop_front(escape ? 3 : 1);
  }
  return decoded;
}

std::string KernelInfo::toIdent() const {
  return formatv("triton-riscv-kernel/1 name={0} symbol={1} arena_bytes={2} arguments={3}",
                 percentEncode(name), percentEncode(symbol), arenaBytes, join(arguments, ","));
}

std::optional<KernelInfo> KernelInfo::findIdent(StringRef text) {
  std::string word = "(([A-Za-z0-9_]|%[0-9A-F]{2})+)";
  Regex pattern("^triton-riscv-kernel/1 name=" + word + " symbol=" + word +
                " arena_bytes=([0-9]+) arguments=([A-Za-z0-9,]*)");
  SmallVector<StringRef> groups;
  KernelInfo info;
  if (!pattern.match(text.substr(text.find("triton-riscv-kernel/")).split('"').first, &groups) ||
      groups[5].getAsInteger(10, info.arenaBytes))
    return std::nullopt;
  info.name = percentDecode(groups[1]);
  info.symbol = percentDecode(groups[3]);
  if (!groups[6].empty())
    for (StringRef type : split(groups[6], ','))
      info.arguments.push_back(type.str());
  return info;
}

std::string KernelInfo::toJson() const {
  json::Object fields{
      {"name", name}, {"symbol", symbol}, {"arena_bytes", arenaBytes}, {"arguments", arguments}};
  return formatv("{0}\n", json::Value(std::move(fields)));
}
