#include "compiler/stablehlo/Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using llvm::ArrayRef;
using llvm::StringRef;

namespace ingot::stablehlo {

/// Whether a line, past any results, starts with one of `prefixes`.
static bool startsOp(StringRef text, ArrayRef<StringRef> prefixes) {
  return llvm::any_of(llvm::split(text, '\n'), [&](StringRef line) {
    line = line.ltrim();
    if (line.starts_with("%"))
      line = line.split('=').second.ltrim();
    return llvm::any_of(prefixes, [&](StringRef prefix) { return line.starts_with(prefix); });
  });
}

bool isGenericForm(StringRef text) {
  // A program that only returns its arguments has no op to be known by.
  return startsOp(text, {"\"stablehlo.", "\"chlo."}) || text.contains("mhlo.num_partitions = ");
}

bool isOtherForm(StringRef bytes) {
  if (!bytes.starts_with("ML\xefR"))
    return startsOp(bytes, {"stablehlo.", "chlo.", "sdy.", "vhlo.", "\"vhlo."});
  // The name of the program that wrote the bytecode follows its version.
  constexpr size_t kHeaderBytes = 32;
  return bytes.take_front(kHeaderBytes).contains("StableHLO");
}

/// Whether `rest`, which follows a constant's digits, gives it `count` booleans.
static bool declaresBooleans(StringRef rest, uint64_t count) {
  if (!rest.consume_front("> : tensor<"))
    return false;
  uint64_t product = 1;
  for (uint64_t extent = 0; !rest.consumeInteger(10, extent) && rest.consume_front("x");)
    product *= extent;
  return product == count && rest.starts_with("i1>");
}

std::string packBooleans(StringRef text) {
  constexpr StringRef kStart = "dense<\"0x";
  std::string result;
  result.reserve(text.size());
  for (size_t at = text.find(kStart); at != StringRef::npos; at = text.find(kStart)) {
    result += text.take_front(at + kStart.size());
    text = text.drop_front(at + kStart.size());
    auto [digits, rest] = text.split('"');
    size_t count = digits.size() / 2;
    if (!declaresBooleans(rest, count))
      continue;
    std::vector<uint8_t> bits((count + 7) / 8);
    for (size_t index = 0; index < count; ++index)
      if (digits.substr(2 * index, 2) != "00")
        bits[index / 8] |= 1 << (index % 8);
    result += llvm::toHex(bits);
    text = text.drop_front(digits.size());
  }
  result += text;
  return result;
}

} // namespace ingot::stablehlo
