#pragma once

#include "dialects/HAL/HALDialect.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringRef.h"

namespace ingot::llvmcpu {

/// The properties of an `llvmcpu` target that code generation reads.
struct Processor {
  explicit Processor(hal::TargetAttr target)
      : cpu(target.getString("cpu")), features(target.getString("features")) {}

  bool has(llvm::StringRef feature) const {
    return llvm::is_contained(llvm::split(features, ','), feature);
  }

  bool isArm() const { return has("neon"); }
  bool convertsHalves() const { return isArm() || has("f16c"); }
  bool hasFma() const { return isArm() || has("fma"); }
  bool hasRounding() const { return isArm() || has("sse4.1"); }

  /// Only tunes the code; `features` alone decides which instructions it may hold.
  llvm::StringRef cpu;
  llvm::StringRef features;
};

} // namespace ingot::llvmcpu
