#include "test/unit/runtime/Machine.h"

#include "runtime/drivers/Drivers.h"
#include "test/unit/runtime/Support.h"

#include <cstdlib>
#include <filesystem>
#include <string_view>

namespace ingot::runtime::test {

/// Empty in a program that has no stand-in to link to.
constexpr std::string_view standInLibrary = INGOT_STANDIN_LIBRARY;
constexpr bool hasStandIn = !standInLibrary.empty();

bool usesStandIn() {
  // This must come before the driver's first use, which is when the tests are listed.
  static const bool isUsed =
      hasStandIn && setenv("INGOT_HIP_LIBRARY", INGOT_STANDIN_LIBRARY, /*replace=*/1) == 0 &&
      setenv("INGOT_CUDA_LIBRARY", INGOT_STANDIN_LIBRARY, /*replace=*/1) == 0;
  return isUsed;
}

/// Its position among the stand-in's GPUs.
[[maybe_unused]] static int indexOf(const Device &device) {
  const std::string &uri = device.info().uri;
  return uri.back() - '0' + (uri.starts_with("cuda") ? 2 : 0);
}

void injectFault(const Device &device, standin::Fault fault) {
  if constexpr (hasStandIn)
    standin::injectFault(indexOf(device), fault);
}

int64_t countReplays(const Device &device) {
  if constexpr (hasStandIn)
    return standin::countReplays(indexOf(device));
  return 0;
}

int64_t countGraphs() {
  if constexpr (hasStandIn)
    return standin::countLiveObjects().graphs;
  return 0;
}

std::vector<std::string> testableDevices() {
  Machine machine;
  std::vector<std::string> uris;
  for (const Driver *driver : allDrivers())
    if (auto devices = driver->listDevices(); devices.ok())
      for (const DeviceInfo &info : *devices)
        if (driver->name().starts_with("local") ||
            std::filesystem::exists(gpuKernelFile(info.target)))
          uris.push_back(info.uri);
  return uris;
}

Machine::Machine(const standin::Configuration &configuration) {
  if constexpr (hasStandIn)
    if (usesStandIn())
      standin::reset(configuration);
}

Machine::~Machine() {
  if constexpr (hasStandIn) {
    standin::LiveObjects live = standin::countLiveObjects();
    EXPECT_TRUE(live == standin::LiveObjects())
        << "leaked " << live.allocations << " allocations, " << live.streams << " streams, "
        << live.events << " events, " << live.graphs << " graphs and " << live.modules
        << " modules";
    EXPECT_EQ(standin::takeViolations(), std::vector<std::string>());
  }
}

} // namespace ingot::runtime::test
