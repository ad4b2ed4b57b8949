#include "compiler/InputVersions.h"

#include "mlir/IR/Diagnostics.h"

namespace fs = llvm::sys::fs;

namespace ingot {

void InputVersions::record(const std::string &path) {
  if (fs::file_status version; !fs::status(path, version) && fs::is_regular_file(version))
    versions.emplace(path, version);
}

mlir::LogicalResult InputVersions::verifyUnmodified(mlir::Location loc) const {
  for (const auto &[path, recorded] : versions) {
    // Deleting the file, or renaming another over it, leaves the mapping intact.
    fs::file_status current;
    if (fs::status(path, current) || current.getUniqueID() != recorded.getUniqueID())
      continue;
    if (current.getSize() != recorded.getSize() ||
        current.getLastModificationTime() != recorded.getLastModificationTime())
      return mlir::emitError(loc) << "'" << path
                                  << "' was modified during the compile; compile it again";
  }
  return mlir::success();
}

} // namespace ingot
