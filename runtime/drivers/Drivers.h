// The drivers that are built into the runtime.
#pragma once

#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/hal/Device.h"
#include "runtime/hal/Driver.h"

#include <span>
#include <string_view>

namespace ingot::runtime {

/// In order of preference.
std::span<const Driver *const> allDrivers();

/// A URI is DRIVER or DRIVER://ORDINAL. Null if there is no such driver.
const Driver *findDriver(std::string_view uri);

StatusOr<Ref<Device>> openDevice(std::string_view uri, const DeviceOptions &options = {});

} // namespace ingot::runtime
