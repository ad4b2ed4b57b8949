#pragma once

#include "mlir/Transforms/InliningUtils.h"

namespace ingot::util {

/// For dialects whose ops mean the same in any function.
struct AlwaysInlinable : mlir::DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(mlir::Operation *, mlir::Region *, bool, mlir::IRMapping &) const final {
    return true;
  }
  bool isLegalToInline(mlir::Region *, mlir::Region *, bool, mlir::IRMapping &) const final {
    return true;
  }
};

} // namespace ingot::util
