#include "tools/client/Assignments.h"

#include "runtime/base/ElementType.h"

namespace ingot::client {

using namespace runtime;

/// Names may hold any character, '=' included, so the longest that fits wins.
static std::optional<size_t> findNamed(const Slots &slots, std::string_view text) {
  std::optional<size_t> best;
  for (size_t index = 0; index < slots.names.size(); ++index) {
    std::string_view name = slots.names[index];
    if (!name.empty() && text.starts_with(concat(name, '=')) &&
        (!best || name.size() > slots.names[*best].size()))
      best = index;
  }
  return best;
}

/// A value has an '=' of its own only after a type, or inside a file's name.
static bool hasName(std::string_view text) {
  size_t equals = text.find('=');
  if (equals == std::string_view::npos || text.starts_with('@'))
    return false;
  std::string_view head = text.substr(0, equals);
  bool hasShape = head.find_first_of("0123456789-?") == 0 && head.find('x') < head.size();
  return !hasShape && !parseElementType(head);
}

std::string Slots::describe(size_t index) const {
  return concat(noun, ' ', names[index].empty() ? concat(index) : quote(names[index]));
}

StatusOr<std::vector<std::optional<std::string>>>
Slots::assign(const std::vector<std::string> &texts) const {
  std::vector<std::string_view> known = names;
  std::erase(known, "");
  std::string listing = known.empty() ? "" : concat(" (", join(known, ", ", quote), ')');
  if (texts.size() > names.size())
    return invalidArgument(owner, " has ", countOf(names.size(), noun), listing, ", but ",
                           texts.size(), texts.size() == 1 ? " is" : " are", " given");

  std::vector<std::optional<std::string>> values(names.size());
  std::vector<std::string_view> unnamed;
  for (std::string_view text : texts) {
    if (std::optional<size_t> index = findNamed(*this, text)) {
      if (values[*index])
        return invalidArgument(describe(*index), " is given twice");
      values[*index] = text.substr(names[*index].size() + 1);
    } else if (hasName(text)) {
      return invalidArgument(owner, " has no ", noun, ' ', quote(text.substr(0, text.find('='))),
                             "; it has ", countOf(names.size(), noun), listing);
    } else {
      unnamed.push_back(text);
    }
  }
  auto next = unnamed.begin();
  for (std::optional<std::string> &value : values)
    if (!value && next != unnamed.end())
      value = *next++;
  return values;
}

} // namespace ingot::client
