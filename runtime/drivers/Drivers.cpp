#include "runtime/drivers/Drivers.h"

#include "runtime/base/ParseNumber.h"
#include "runtime/drivers/cuda/CudaDriver.h"
#include "runtime/drivers/hip/HipDriver.h"
#include "runtime/drivers/local/LocalDriver.h"

#include <algorithm>
#include <array>
#include <string>

namespace ingot::runtime {

std::span<const Driver *const> allDrivers() {
  static const std::array drivers = {&localTaskDriver(), &localSyncDriver(), &hipDriver(),
                                     &cudaDriver()};
  return drivers;
}

constexpr std::string_view separator = "://";

static std::string_view schemeOf(std::string_view uri) {
  return uri.substr(0, uri.find(separator));
}

const Driver *findDriver(std::string_view uri) {
  auto driver = std::ranges::find(allDrivers(), schemeOf(uri), &Driver::name);
  return driver == allDrivers().end() ? nullptr : *driver;
}

static Status refuseUnknown(std::string_view uri, std::string_view name) {
  std::string known = join(allDrivers(), ", ", [](const Driver *driver) { return driver->name(); });
  constexpr std::array<std::string_view, 4> elsewhere = {"amdgpu", "metal", "vulkan", "webgpu"};
  if (std::ranges::find(elsewhere, name) == elsewhere.end())
    return error(StatusCode::NotFound, "unknown device ", quote(uri), "; the drivers are ", known);
  return error(StatusCode::NotFound, "Ingot has no ", name,
               " driver: it runs on CPUs, and on GPUs through HIP and CUDA; the drivers are ",
               known);
}

StatusOr<Ref<Device>> openDevice(std::string_view uri, const DeviceOptions &options) {
  INGOT_TRY(options.verify());
  std::string_view name = schemeOf(uri);
  const Driver *driver = findDriver(uri);
  if (!driver)
    return refuseUnknown(uri, name);

  unsigned ordinal = 0;
  if (name != uri &&
      parseNumber(uri.substr(name.size() + separator.size()), ordinal) != std::errc())
    return invalidArgument("device ", quote(uri), " must end in a number, as in ", name, "://0");
  return driver->open(ordinal, options);
}

} // namespace ingot::runtime
