#pragma once

#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/hal/Device.h"

#include <string_view>
#include <vector>

namespace ingot::runtime {

struct DeviceOptions {
  static constexpr unsigned maxThreads = 1024;

  Status verify() const {
    if (threads > maxThreads)
      return invalidArgument("cannot use ", threads, " threads: the most is ", maxThreads);
    return {};
  }

  /// The most threads that work on one dispatch of a host device. 0 means one per usable core.
  unsigned threads = 0;
  /// Where the search for a free GPU starts, so that the ranks of a machine take different ones.
  unsigned firstChoice = 0;
};

/// Finds and opens the devices of one kind. Thread-safe.
class Driver {
public:
  virtual ~Driver() = default;

  /// The scheme of its devices' URIs.
  virtual std::string_view name() const = 0;
  /// Whether executables of this format are meant for its devices. Must not touch the hardware.
  virtual bool handlesFormat(std::string_view format) const = 0;
  /// Fails, saying why, if the machine lacks the driver's library or has none of its devices.
  virtual StatusOr<std::vector<DeviceInfo>> listDevices() const = 0;
  /// `ordinal` is a position in `listDevices()`. The options have been verified.
  virtual StatusOr<Ref<Device>> open(unsigned ordinal, const DeviceOptions &options) const = 0;
};

} // namespace ingot::runtime
