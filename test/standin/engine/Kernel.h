#pragma once

#include "test/standin/engine/Intrinsic.h"
#include "test/standin/engine/Launch.h"

#include <atomic>
#include <cstdint>
#include <string>
#include <utility>

namespace ingot::standin {

/// A GPU kernel that runs on the host. It is compiled when first run, and again if it proves hot.
class Kernel {
public:
  /// A kernel moves to the fast tier once it has read and written this much. A count, unlike a
  /// time, makes every run check the same things.
  static constexpr uint64_t watchedByteLimit = 64 << 20;

  Kernel(std::string name, std::string bitcode, Intrinsics intrinsics)
      : name(std::move(name)), bitcode(std::move(bitcode)), intrinsics(intrinsics) {}

  /// Runs every workgroup on the calling thread. Returns what went wrong, or nothing.
  std::string run(const Launch &launch);

private:
  std::string name;
  std::string bitcode;
  Intrinsics intrinsics;
  std::atomic<uint64_t> watchedBytes = 0;
};

} // namespace ingot::standin
