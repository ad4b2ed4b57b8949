// How an importer refuses a model.
#pragma once

#include "llvm/Support/FormatVariadic.h"

#include <stdexcept>
#include <utility>

namespace ingot::importer {

/// Nearly every step of an operator can meet a malformed model, and threading a status through
/// each would bury the formulas. So a refusal unwinds, as protozero's do, to the node or file that
/// is being read, where it becomes a diagnostic. It must never cross a frame of MLIR's.
struct ImportError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void refuse(const char *format, Args &&...args) {
  throw ImportError(llvm::formatv(format, std::forward<Args>(args)...).str());
}

} // namespace ingot::importer
