#include "runtime/base/Text.h"

#include <charconv>

namespace ingot::runtime {

std::string printable(std::string_view name) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (char character : name) {
    auto byte = static_cast<unsigned char>(character);
    if (byte < 0x20 || byte == 0x7f)
      text += concat("\\x", digits[byte / 16], digits[byte % 16]);
    else
      text += character;
  }
  return text;
}

std::string quote(std::string_view name) { return concat('\'', printable(name), '\''); }

std::string fillPlaceholders(std::string_view text, std::span<const int64_t> values) {
  std::string message;
  const char *end = text.data() + text.size();
  for (const char *at = text.data(); at != end; ++at) {
    size_t index = 0;
    auto [close, problem] = std::from_chars(at + 1, end, index);
    if (*at == '{' && problem == std::errc() && close != end && *close == '}' &&
        index < values.size()) {
      appendText(message, values[index]);
      at = close;
    } else {
      message += *at;
    }
  }
  return message;
}

std::string countOf(uint64_t count, std::string_view noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

} // namespace ingot::runtime
