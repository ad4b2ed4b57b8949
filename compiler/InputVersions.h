#pragma once

#include "mlir/IR/Location.h"
#include "llvm/Support/FileSystem.h"

#include <map>
#include <string>

namespace ingot {

/// Detects that an input file was modified in place during a compile. Weights stay memory-mapped
/// until the output is written, so the output would mix two versions of the model.
class InputVersions {
public:
  /// Records the current version of `path`, unless one is recorded or it is not a regular file.
  void record(const std::string &path);
  /// Reports an error at `loc` if a recorded file has been modified.
  mlir::LogicalResult verifyUnmodified(mlir::Location loc) const;

private:
  std::map<std::string, llvm::sys::fs::file_status> versions;
};

} // namespace ingot
