// The GPUs that the tests see. Where the stand-in is built it supplies two of each vendor. The
// program `ingot-conformance-tests` is built without it, to run the suite on hardware.
#pragma once

#include "runtime/hal/Device.h"
#include "test/standin/Control.h"

#include <string>
#include <vector>

namespace ingot::runtime::test {

bool usesStandIn();

inline bool takesFaults(const Device &device) { return usesStandIn() && !device.isHost(); }
void injectFault(const Device &device, standin::Fault fault);
int64_t countReplays(const Device &device);
int64_t countGraphs();

/// The URIs of all devices that the tests have kernels for.
std::vector<std::string> testableDevices();

/// Gives a test a fresh stand-in, and at the end fails it if anything leaked or broke a rule.
/// It must outlive the test's devices.
class Machine {
public:
  explicit Machine(const standin::Configuration &configuration = fourGpus());
  Machine(const Machine &) = delete;
  Machine &operator=(const Machine &) = delete;
  ~Machine();

  static standin::Configuration fourGpus() {
    return {{"gfx942:sramecc+:xnack-", "gfx1100", "sm_80", "sm_90"}};
  }
};

} // namespace ingot::runtime::test
