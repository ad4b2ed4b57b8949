// The parts of a module that run on the host: its functions and initializers.
#pragma once

#include "dialects/Util/UtilOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/SmallVector.h"

namespace ingot::stream {

/// The initializers, then the functions.
llvm::SmallVector<mlir::Operation *> getHostFunctions(mlir::ModuleOp module);

/// The only block of a function or initializer.
inline mlir::Block &getBody(mlir::Operation *function) { return function->getRegion(0).front(); }

/// The module's first initializer, which is created if it has none.
util::InitializerOp getOrCreateInitializer(mlir::ModuleOp module);

/// Adds a global, which is renamed if `name` is taken, and returns a reference to it.
mlir::FlatSymbolRefAttr addGlobal(mlir::SymbolTable &symbols, mlir::Location loc,
                                  const llvm::Twine &name, mlir::Type type, bool isMutable);

/// Whether `op`, or an op inside it, gives a device work or needs the contents of a resource.
bool involvesDevice(mlir::Operation *op);

/// Erases what has no effect on results. Host code is not canonicalised, because that turns
/// branches into selects of resources.
void eraseDeadCode(mlir::Operation *function);

} // namespace ingot::stream
