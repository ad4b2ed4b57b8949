#pragma once

#include "runtime/base/File.h"
#include "runtime/base/Status.h"
#include "runtime/hal/Executable.h"
#include "runtime/hal/Fence.h"

#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <unistd.h>
#include <utility>

namespace ingot::runtime::test {

/// Ends the test at a failure.
inline void must(const Status &status) {
  if (!status.ok())
    throw std::runtime_error(status.message());
}

template <typename T>
T must(StatusOr<T> result) {
  must(result.status());
  return std::move(*result);
}

inline testing::AssertionResult failsWith(const Status &status, StatusCode code,
                                          std::string_view words) {
  if (status.code() == code && status.message().find(words) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the code is " << static_cast<int>(status.code())
                                     << " and the message is: " << status.message();
}

inline Deadline after(std::chrono::milliseconds duration) { return Clock::now() + duration; }

/// Far longer than any test's work, so that a hang fails and does not block.
inline Deadline soon() { return after(std::chrono::seconds(20)); }

inline Bytes bytesOf(std::string_view text) { return std::as_bytes(std::span(text)); }

/// The ordinals in `nativeKernels()` and `gpuKernels()`. Both have the first.
enum Kernel : uint32_t { AddScaled = 0, ProbeScratch = 1, LookUp = 2, NumberThreads = 1 };

/// The kernels are built beside the test program, and go with it to a machine that has a GPU.
inline std::string kernelFile(const std::string &name) {
  return std::filesystem::canonical("/proc/self/exe").parent_path() / name;
}

/// The kernels of Inputs/Kernels.c.
inline ExecutableSpec nativeKernels(const std::string &hashStyle = "sysv") {
  Ref<Blob> file = must(mapFile(kernelFile(hashStyle + ".so")));
  return {.target = "x86-64",
          .format = "elf-x86_64",
          .features = {"sse2"},
          .binary = file->bytes(),
          .exports = {{"addScaled", 3, 1}, {"probeScratch", 1, 1}, {"lookUp", 1, 0}},
          .owner = file};
}

inline std::string_view gpuFormat(std::string_view target) {
  return target.starts_with("sm_") ? "ptx" : "hsaco";
}

/// One file of PTX serves every NVIDIA GPU.
inline std::string gpuKernelFile(std::string_view target) {
  return kernelFile(target.starts_with("sm_")
                        ? "sm_80.ptx"
                        : concat(target.substr(0, target.find(':')), ".hsaco"));
}

/// The kernels of Inputs/Kernels.ll. `target` must outlive them.
inline ExecutableSpec gpuKernels(std::string_view target) {
  Ref<Blob> file = must(mapFile(gpuKernelFile(target)));
  return {.target = target,
          .format = gpuFormat(target),
          .binary = file->bytes(),
          .exports = {{"addScaled", 3, 1}, {"numberThreads", 1, 2, {64, 1, 1}}},
          .owner = file};
}

class TemporaryFolder {
public:
  TemporaryFolder() { std::filesystem::create_directories(path); }
  ~TemporaryFolder() { std::filesystem::remove_all(path); }

  std::string operator/(std::string_view name) const { return path / name; }

  const std::filesystem::path path = testing::TempDir() + concat("ingot-test-", getpid());
};

} // namespace ingot::runtime::test
