// From the framework's program to one that is loaded on its devices.
#pragma once

#include "tools/ingot-pjrt/Client.h"

#include <span>
#include <string>
#include <vector>

namespace ingot::pjrt {

struct Compiled {
  std::string name;
  std::vector<std::string> resultTypes;
  /// Its entry in the cache.
  std::string key;
  Handle<ingot_module_t> module;
  Handle<ingot_program_t> program;
};

/// Refuses options that the compiler would, and those that are the plugin's to set.
Status checkFlags(std::span<const std::string> flags);

/// The module has one device for each of `devices`, with that one's target.
StatusOr<Compiled> compile(Client &client, const abi::Program &source,
                           std::span<Device *const> devices);

} // namespace ingot::pjrt
