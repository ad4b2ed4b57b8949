#pragma once

#include "mlir/IR/BuiltinOps.h"

#include <string>

namespace ingot::stablehlo {

/// Rewrites a StableHLO module for a mesh into plain StableHLO and flow collectives, in which
/// partition i runs on `devices[i]`. A module with no mesh is left as it is.
///
/// With several partitions, a public function then takes the first device's piece of each argument,
/// then the second's, and so on, and returns its results likewise. A piece is named for its device
/// and its part of each dimension: "input0@1[1/4,0/1]".
mlir::LogicalResult expandPartitions(mlir::ModuleOp module, llvm::ArrayRef<std::string> devices);

} // namespace ingot::stablehlo
