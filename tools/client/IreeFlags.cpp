#include "tools/client/IreeFlags.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace ingot::client {
namespace {

using runtime::concat;
using runtime::invalidArgument;
using runtime::StatusOr;

/// Ingot's word for a flag with this value, or an empty one if it needs none.
using Translate = StatusOr<std::string> (*)(std::string_view value);

StatusOr<std::string> toModule(std::string_view file) {
  if (file.empty())
    return invalidArgument("it needs a file, or - for standard input");
  return concat(file != "-" && file.starts_with('-') ? "./" : "", file);
}

StatusOr<std::string> toDevice(std::string_view uri) {
  if (uri.ends_with("://"))
    uri.remove_suffix(3);
  size_t colon = uri.rfind(':');
  bool isShort = colon != std::string_view::npos && colon + 1 < uri.size() &&
                 uri.find_first_not_of("0123456789", colon + 1) == std::string_view::npos;
  if (isShort)
    return concat("--device=", uri.substr(0, colon), "://", uri.substr(colon + 1));
  return concat("--device=", uri);
}

StatusOr<std::string> toThreads(std::string_view count) { return concat("--threads=", count); }

StatusOr<std::string> requireCaching(std::string_view allocator) {
  if (allocator != "caching" && !allocator.starts_with("caching:"))
    return invalidArgument("Ingot's only allocator is 'caching', which is always on");
  return "";
}

/// Either way of running gives the same results, and Ingot's is streams.
StatusOr<std::string> ignoreSwitch(std::string_view value) {
  if (!value.empty() && value != "true" && value != "false" && value != "1" && value != "0")
    return invalidArgument("the value must be true or false");
  return "";
}

struct Spelling {
  std::string_view flag;
  Translate translate;
  /// A switch never takes the next word as its value.
  bool isSwitch = false;
};

/// Flags such as --expected_output and --trace_execution differ only in their underscores.
constexpr std::array spellings = std::to_array<Spelling>({
    {"--module", toModule},
    {"--device", toDevice},
    {"--task-topology-group-count", toThreads},
    {"--device-allocator", requireCaching},
    {"--hip-use-streams", ignoreSwitch, /*isSwitch=*/true},
});

} // namespace

StatusOr<std::vector<std::string>> translateIreeFlags(std::span<const std::string> words) {
  std::vector<std::string> translated;
  auto next = words.begin();
  while (next != words.end() && *next != "--") {
    const std::string &given = *next++;
    std::string flag = given.substr(0, given.find('='));
    std::string_view rest = std::string_view(given).substr(flag.size());
    if (flag.starts_with("--"))
      std::ranges::replace(flag, '_', '-');

    const auto *spelling = std::ranges::find(spellings, flag, &Spelling::flag);
    if (spelling == spellings.end()) {
      translated.push_back(concat(flag, rest));
      continue;
    }
    std::string_view value;
    if (!rest.empty())
      value = rest.substr(1);
    else if (!spelling->isSwitch && next == words.end())
      return invalidArgument(given, " needs a value");
    else if (!spelling->isSwitch)
      value = *next++;
    INGOT_TRY_ASSIGN(std::string word, spelling->translate(value).within(given));
    if (!word.empty())
      translated.push_back(std::move(word));
  }
  translated.insert(translated.end(), next, words.end());
  return translated;
}

} // namespace ingot::client
