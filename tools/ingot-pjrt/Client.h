// The devices that the plugin offers, and its settings.
#pragma once

#include "tools/ingot-pjrt/ModuleCache.h"
#include "tools/ingot-pjrt/Program.h"
#include "tools/ingot-pjrt/Table.h"

#include <array>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::pjrt {

/// The first is the device's own memory. The others are both ordinary memory of the host.
constexpr std::array<std::string_view, 3> memoryKinds = {"device", "pinned_host", "unpinned_host"};

struct Memory {
  Device *device;
  int kind;

  /// The runtime's device that holds its tensors, or null for the host.
  ingot_device_t *holder() const;
};

struct Device {
  int id;
  Handle<ingot_device_t> handle;
  bool isHost;
  /// What to compile for.
  std::string target;
  std::string description;
  std::string label;
  std::vector<Memory *> memories;
};

/// The part of a URI before any ordinal.
std::string_view getDriverName(std::string_view uri);

struct Client {
  StatusOr<Device *> findDevice(int64_t id) const;

  std::vector<Device *> devices;
  std::vector<Memory *> memories;
  /// Options of the compiler, for every program.
  std::vector<std::string> flags;
  Reader reader = nullptr;
  ModuleCache cache;

  std::deque<Device> deviceStorage;
  std::deque<Memory> memoryStorage;
};

} // namespace ingot::pjrt
