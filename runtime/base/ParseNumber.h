#pragma once

#include <charconv>
#include <string_view>
#include <system_error>

namespace ingot::runtime {

/// Reads all of `text` as a decimal number, whatever the locale.
template <typename T>
std::errc parseNumber(std::string_view text, T &value) {
  const char *end = text.data() + text.size();
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): `end` bounds it.
  auto parsed = std::from_chars(text.data(), end, value);
  return parsed.ptr == end ? parsed.ec : std::errc::invalid_argument;
}

} // namespace ingot::runtime
