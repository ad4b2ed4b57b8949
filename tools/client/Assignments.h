#pragma once

#include "runtime/base/Status.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::client {

/// Things with names, such as a function's inputs, that a repeated flag gives values to.
struct Slots {
  /// "function 'main'".
  std::string owner;
  /// "input".
  std::string_view noun;
  /// Empty where a slot has none.
  std::vector<std::string_view> names;

  /// "input 'mask'", or "input 1" if it has no name.
  std::string describe(size_t index) const;

  /// Reads each of `texts` as [NAME=]VALUE, and returns the value of each slot. Those without a
  /// name fill the remaining slots in order.
  runtime::StatusOr<std::vector<std::optional<std::string>>>
  assign(const std::vector<std::string> &texts) const;
};

} // namespace ingot::client
