#pragma once

#include "dialects/VM/VMOps.h"
#include "runtime/format/Module.fbs.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/MapVector.h"

#include <cstdint>

namespace ingot::vm {

/// The positions in a program's tables of what instructions name.
struct ProgramIndices {
  /// Of functions and globals.
  llvm::DenseMap<mlir::StringAttr, uint32_t> symbols;
  llvm::DenseMap<mlir::StringAttr, uint32_t> devices;
  /// Grows as checks are encoded.
  llvm::MapVector<mlir::StringAttr, uint32_t> strings;
};

/// Assigns registers and writes the bytecode. Each reference is released after its last use.
mlir::FailureOr<flatbuffers::Offset<format::Function>>
encodeFunction(flatbuffers::FlatBufferBuilder &builder, FuncOp function, ProgramIndices &indices);

} // namespace ingot::vm
