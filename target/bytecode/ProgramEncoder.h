#pragma once

#include "dialects/VM/VMOps.h"
#include "runtime/format/Module.fbs.h"

#include "llvm/ADT/ArrayRef.h"

namespace ingot::vm {

/// Encodes the functions and globals in `scope`. The program's functions start with `entryPoints`,
/// and a device's index is its position in `devices`.
mlir::FailureOr<flatbuffers::Offset<format::Program>>
encodeProgram(flatbuffers::FlatBufferBuilder &builder, mlir::Region &scope,
              llvm::ArrayRef<FuncOp> entryPoints, llvm::ArrayRef<mlir::StringAttr> devices = {});

} // namespace ingot::vm
