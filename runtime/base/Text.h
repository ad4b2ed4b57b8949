// Building the text of messages.
#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace ingot::runtime {

inline void appendText(std::string &text, std::string_view piece) { text += piece; }
inline void appendText(std::string &text, char piece) { text += piece; }
template <std::integral T>
void appendText(std::string &text, T piece) {
  text += std::to_string(piece);
}

/// Strings, characters and integers, one after another.
template <typename... Pieces>
std::string concat(const Pieces &...pieces) {
  std::string text;
  (appendText(text, pieces), ...);
  return text;
}

/// `spell` of each item, with `separator` between them.
template <typename Range, typename Spell>
std::string join(const Range &items, std::string_view separator, Spell spell) {
  std::string text;
  std::string_view before;
  for (const auto &item : items) {
    text += before;
    appendText(text, spell(item));
    before = separator;
  }
  return text;
}

template <typename Range>
std::string join(const Range &items, std::string_view separator) {
  return join(items, separator, [](const auto &item) { return item; });
}

/// A name with its control characters escaped, since names come from files.
std::string printable(std::string_view name);
/// The same, in single quotes.
std::string quote(std::string_view name);

/// Replaces each {N} in `text` by `values[N]`. Other braces are only text.
std::string fillPlaceholders(std::string_view text, std::span<const int64_t> values);

/// "1 input", "2 inputs".
std::string countOf(uint64_t count, std::string_view noun);

} // namespace ingot::runtime
