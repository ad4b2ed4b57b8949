#pragma once

#include "runtime/format/Module.fbs.h"

#include "mlir/IR/BuiltinOps.h"

namespace ingot {

/// Finishes `builder` with all of a module file but its constants. `module` has passed
/// `vm::verifyModule`.
mlir::LogicalResult buildHeader(mlir::ModuleOp module, flatbuffers::FlatBufferBuilder &builder);

} // namespace ingot
