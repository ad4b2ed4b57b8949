// The values that --bind gives.
#pragma once

#include "mlir/IR/BuiltinAttributes.h"

#include <string>

namespace ingot {

/// The array in a file that ingot-run would read, or null after reporting through the context's
/// diagnostics.
mlir::DenseElementsAttr readBoundInput(const std::string &path, mlir::MLIRContext *context);

} // namespace ingot
