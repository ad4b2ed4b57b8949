#pragma once

#include "runtime/drivers/hip/HipApi.h"
#include "test/standin/Control.h"

#include <array>
#include <cstdint>
#include <fstream>
#include <gtest/gtest.h>
#include <iterator>
#include <string>
#include <vector>

namespace ingot::standin {

inline std::string readCodeObject(const std::string &chip) {
  std::ifstream file(INGOT_CODE_OBJECTS "/" + chip + ".hsaco", std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// Passes if exactly one rule has been broken, and its report contains `words`.
inline testing::AssertionResult reports(const std::string &words) {
  std::vector<std::string> violations = takeViolations();
  if (violations.size() == 1 && violations.front().find(words) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "reported: " << testing::PrintToString(violations);
}

/// A fresh machine whose first GPU has a stream, the test kernels and a buffer of `count` numbers.
struct Rig {
  using Extents = std::array<unsigned, 3>;

  explicit Rig(const Configuration &configuration = {}, size_t count = 256,
               const std::string &code = "")
      : count(count) {
    reset(configuration);
    EXPECT_EQ(hipSetDevice(0), hipSuccess);
    EXPECT_EQ(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), hipSuccess);
    std::string object = readCodeObject(code.empty() ? configuration.gpus[0] : code);
    EXPECT_EQ(hipModuleLoadData(&module, object.data()), hipSuccess);
    EXPECT_EQ(hipMalloc(&data, count * sizeof(int32_t)), hipSuccess);
  }
  ~Rig() { EXPECT_EQ(takeViolations(), std::vector<std::string>()); }

  hipError_t launch(const char *kernel, int64_t number = 0, Extents grid = {1, 1, 1},
                    Extents block = {256, 1, 1}, size_t argumentBytes = 16) const {
    hipFunction_t function = nullptr;
    EXPECT_EQ(hipModuleGetFunction(&function, module, kernel), hipSuccess);
    std::array<int64_t, 2> arguments = {reinterpret_cast<int64_t>(data), number};
    std::array<void *, 5> extra = {reinterpret_cast<void *>(hipLaunchParamBufferPointer),
                                   arguments.data(),
                                   reinterpret_cast<void *>(hipLaunchParamBufferSize),
                                   &argumentBytes, reinterpret_cast<void *>(hipLaunchParamEnd)};
    return hipModuleLaunchKernel(function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                 0, stream, nullptr, extra.data());
  }

  /// Launches one workgroup, and waits for it.
  hipError_t run(const char *kernel, int64_t number = 0, unsigned threads = 256) const {
    EXPECT_EQ(launch(kernel, number, {1, 1, 1}, {threads, 1, 1}), hipSuccess);
    return hipStreamSynchronize(stream);
  }

  template <typename T = int32_t>
  std::vector<T> read() const {
    size_t bytes = count * sizeof(int32_t);
    std::vector<T> values(bytes / sizeof(T));
    EXPECT_EQ(hipMemcpyAsync(values.data(), data, bytes, hipMemcpyDeviceToHost, stream),
              hipSuccess);
    EXPECT_EQ(hipStreamSynchronize(stream), hipSuccess);
    return values;
  }

  size_t count;
  hipStream_t stream = nullptr;
  hipModule_t module = nullptr;
  void *data = nullptr;
};

} // namespace ingot::standin
