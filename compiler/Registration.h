#pragma once

#include "llvm/ADT/StringRef.h"

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace ingot {

namespace target {
class Backend;
} // namespace target

/// Adds every dialect that the compiler reads or creates, with the interfaces that it uses.
void registerDialects(mlir::DialectRegistry &registry);

/// Gives each pass its command-line name. The names are global, so only ingot-opt calls this.
void registerPasses();

/// The back end of a family of targets, or null.
const target::Backend *findBackend(llvm::StringRef family);

} // namespace ingot
