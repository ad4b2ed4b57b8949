#include "compiler/Output.h"

#include "runtime/base/DraftFile.h"

#include "mlir/IR/Diagnostics.h"

#include <unistd.h>

using namespace mlir;

namespace ingot {

static LogicalResult require(Location loc, const runtime::Status &status) {
  return status.ok() ? success() : emitError(loc, status.message());
}

LogicalResult OutputFile::report(Location loc, std::error_code error) const {
  if (!error)
    return success();
  return emitError(loc) << "cannot write '" << path << "': " << error.message();
}

LogicalResult OutputFile::check(Location loc) const {
  return path == "-" ? success() : require(loc, runtime::DraftFile::check(path));
}

LogicalResult OutputFile::spares(Location loc, StringRef file, StringRef reason) const {
  if (path.empty() || path == "-" || !runtime::replacesFile(path, file.str()))
    return success();
  return emitError(loc) << "cannot write '" << path << "': " << reason << "; choose another";
}

LogicalResult OutputFile::write(Location loc, Writer writer) {
  return writeWith(loc, writer, [] { return success(); });
}

LogicalResult OutputFile::writeWith(Location loc, Writer writer,
                                    function_ref<LogicalResult()> companion) {
  auto writeTo = [&](llvm::raw_fd_ostream &os) {
    LogicalResult result = writer(os);
    os.flush();
    std::error_code error = os.error();
    // A stream that is destroyed with an error pending aborts the process.
    os.clear_error();
    return failure(failed(report(loc, error)) || failed(result) || failed(companion()));
  };

  if (path == "-") {
    llvm::raw_fd_ostream os(STDOUT_FILENO, /*shouldClose=*/false);
    return writeTo(os);
  }
  runtime::DraftFile draft(path);
  if (failed(require(loc, draft.open())))
    return failure();
  llvm::raw_fd_ostream os(draft.descriptor(), /*shouldClose=*/false);
  return failed(writeTo(os)) ? failure() : require(loc, draft.publish());
}

} // namespace ingot
