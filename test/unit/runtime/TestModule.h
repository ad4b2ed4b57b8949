#pragma once

#include "runtime/hal/Device.h"
#include "test/unit/runtime/Support.h"

#include <string>
#include <vector>

namespace ingot::runtime::test {

struct TestVariant {
  std::string target = "x86-64";
  std::string format = "elf-x86_64";
  std::vector<std::string> features;
};

inline TestVariant variantFor(const Device &device) {
  const std::string &target = device.info().target;
  return device.isHost() ? TestVariant() : TestVariant{target, std::string(gpuFormat(target))};
}

/// A module file that is assembled without the compiler, for one device named "cpu". Both of its
/// functions take `a` and `b` of i32[rows, 2], and return a + 10 b. "main" only queues that, and
/// "eager" first waits on the host, as a function does that reads an element.
std::string assembleModule(const std::vector<TestVariant> &variants = {{}});

} // namespace ingot::runtime::test
