#include "target/Backend.h"

#include "mlir/IR/Diagnostics.h"
#include "runtime/base/File.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;

namespace ingot::target {

static std::string makeFileName(const Twine &name) {
  std::string result = name.str();
  for (char &c : result)
    if (!llvm::isAlnum(c) && c != '-' && (c != '.' || &c == result.data()))
      c = '_';
  return result;
}

DumpFolder DumpFolder::getSubfolder(const Twine &name) const {
  return DumpFolder(isEnabled() ? path + "/" + makeFileName(name) : "");
}

LogicalResult DumpFolder::write(Location loc, const Twine &name, StringRef contents) const {
  if (!isEnabled())
    return success();
  if (std::error_code error = llvm::sys::fs::create_directories(path))
    return emitError(loc) << "cannot create the folder '" << path << "': " << error.message();

  std::string file = path + "/" + makeFileName(name);
  if (runtime::Status status = runtime::writeFile(file, {std::as_bytes(std::span(contents))});
      !status.ok())
    return emitError(loc, status.message());
  return success();
}

} // namespace ingot::target
