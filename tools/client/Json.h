#pragma once

#include "ingot/runtime.h"

#include <nlohmann/json.hpp>

#include <iostream>

namespace ingot::client {

using Json = nlohmann::ordered_json;

/// An array of `describe` of each item.
template <typename Range, typename Describe>
Json toJsonArray(const Range &items, Describe describe) {
  Json array = Json::array();
  for (const auto &item : items)
    array.push_back(describe(item));
  return array;
}

template <typename Range>
Json toJsonArray(const Range &items) {
  return toJsonArray(items, [](const auto &item) { return item; });
}

/// Names come from models, and need not be UTF-8.
inline void printJson(const Json &json) {
  std::cout << json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) << '\n';
}

/// Adds `usage` to a kernel's object, if it is known.
inline Json withUsage(const ingot_kernel_usage_t &usage, Json kernel) {
  if (usage.occupancy != 0)
    kernel.update({{"registers", usage.registers},
                   {"spilled_bytes", usage.stack_bytes},
                   {"occupancy", usage.occupancy}});
  return kernel;
}

} // namespace ingot::client
