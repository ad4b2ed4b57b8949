#pragma once

#include "mlir/IR/BuiltinAttributes.h"

#include <cstdint>
#include <optional>
#include <string>

namespace ingot::stream {

/// On a function: a `PeakMemory` for each device.
inline constexpr llvm::StringLiteral kPeakMemoryAttr = "stream.peak_memory";

/// The bytes that are in use on one device at the peak of a call.
struct PeakMemory {
  static constexpr int64_t kDynamic = -1;

  /// All that loading leaves there, for any function.
  int64_t weights = 0;
  int64_t inputs = 0;
  int64_t outputs = 0;
  int64_t transients = 0;
  /// If one of the last three is dynamic, about their sum, in terms of the inputs' dimensions.
  /// Empty if those do not decide it.
  std::string formula;

  static PeakMemory fromAttr(mlir::DictionaryAttr attr);
  mlir::DictionaryAttr getAttr(mlir::MLIRContext *context) const;

  /// Nothing if a part is dynamic. It is rounded, so that it cannot overflow.
  std::optional<double> getTotal() const;
};

} // namespace ingot::stream
