#pragma once

#include "runtime/base/Blob.h"
#include "runtime/base/Ref.h"

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace ingot::runtime {

/// What a GPU kernel takes of a compute unit, beside its workgroup memory.
struct KernelUsage {
  /// For each thread. A stack means that registers were spilled.
  uint32_t registers = 0;
  uint32_t stackBytes = 0;
  /// How many of its subgroups an execution unit holds at once. Zero if none of this is known.
  uint32_t occupancy = 0;
};

/// As Module.fbs defines it.
struct DescriptorInfo {
  uint32_t binding = 0;
  uint32_t elementBytes = 0;
  std::string_view offset;
  std::vector<std::string_view> extents, strides;
  std::vector<uint32_t> box;
};

/// An entry point of an executable. Its ordinal is its position among the exports.
struct ExportInfo {
  std::string_view name;
  uint32_t bindingCount = 0;
  uint32_t scalarCount = 0;
  std::array<uint32_t, 3> workgroupSize = {1, 1, 1};
  uint64_t workgroupMemoryBytes = 0;
  /// Formulas in the scalars of a dispatch.
  std::string_view operations = {};
  std::string_view bytes = {};
  KernelUsage usage = {};
  /// What a GPU kernel takes after its scalars.
  uint64_t scratchBytes = 0;
  std::vector<DescriptorInfo> descriptors = {};
};

/// One variant of an executable, as the module records it.
struct ExecutableSpec {
  /// As given to --target.
  std::string_view target;
  /// "elf-x86_64", "vmvx", "hsaco", ...
  std::string_view format;
  /// What the processor must have, under LLVM's names.
  std::vector<std::string_view> features;
  Bytes binary;
  std::vector<ExportInfo> exports;
  /// Keeps the memory that the fields above refer to.
  Ref<RefCounted> owner;
};

/// Kernels loaded on a device. Thread-safe.
class Executable : public RefCounted {
public:
  struct Profile {
    std::atomic<uint64_t> calls;
    std::atomic<uint64_t> nanoseconds;
    std::atomic<double> operations;
    std::atomic<double> bytes;
  };

  const ExecutableSpec &spec() const { return source; }
  std::span<const ExportInfo> exports() const { return source.exports; }

  /// A driver that makes the machine code itself knows more than the module does.
  virtual KernelUsage usage(uint32_t ordinal) const { return exports()[ordinal].usage; }

  /// While profiling is on, drivers time each dispatch and report it to `recordDispatch`.
  bool isProfiling() const { return profiling.load(std::memory_order_relaxed); }
  /// Turning it on clears the counts.
  void setProfiling(bool enabled);
  void recordDispatch(uint32_t ordinal, std::span<const int64_t> scalars,
                      std::chrono::nanoseconds duration);
  const Profile &profile(uint32_t ordinal) const { return profiles[ordinal]; }

protected:
  explicit Executable(ExecutableSpec spec);

private:
  ExecutableSpec source;
  std::atomic<bool> profiling = false;
  std::vector<Profile> profiles;
};

} // namespace ingot::runtime
