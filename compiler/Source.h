#pragma once

#include "compiler/Options.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>
#include <vector>

namespace ingot {

/// A model in a file or in memory.
struct Source {
  /// The file's path, or what messages call `bytes`.
  std::string name;
  std::optional<llvm::StringRef> bytes;
  /// Where the external data of an ONNX model in memory is.
  std::string dataFolder;
};

/// Reads a model of any format that Ingot knows and applies `--shape`, or reports why it cannot.
/// Adds to `files` the path of each file that it reads.
mlir::OwningOpRef<mlir::ModuleOp> readSource(const Source &source, const Options &options,
                                             mlir::MLIRContext *context,
                                             std::vector<std::string> &files);

} // namespace ingot
