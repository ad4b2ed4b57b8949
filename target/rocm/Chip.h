#pragma once

#include "dialects/HAL/HALDialect.h"

#include "llvm/ADT/StringExtras.h"

#include <string>

namespace ingot::rocm {

/// The properties of a `rocm` target that code generation reads.
struct Chip {
  explicit Chip(hal::TargetAttr target)
      : name(target.getName().split(':').first), subgroupSize(target.getInteger("subgroup_size")),
        wavesPerUnit(target.getInteger("waves_per_eu")),
        features("+wavefrontsize" + std::to_string(subgroupSize)) {
    for (llvm::StringRef mode : llvm::drop_begin(llvm::split(target.getName(), ':')))
      features += ("," + mode.take_back() + mode.substr(0, mode.size() - 1)).str();
    // With these, LLVM 22 takes a sum of products of short vectors of bytes for a scalar dot
    // product, and crashes. No generator asks for those instructions.
    features += ",-dot1-insts,-dot8-insts";
  }

  /// Generic targets need version 6, which older releases of ROCm do not load.
  uint32_t getCodeObjectVersion() const { return name.ends_with("-generic") ? 600 : 500; }

  llvm::StringRef name;
  int64_t subgroupSize;
  /// Zero leaves it to LLVM.
  int64_t wavesPerUnit;
  /// As LLVM spells them.
  std::string features;
};

} // namespace ingot::rocm
