#pragma once

#include "compiler/Diagnostics.h"
#include "compiler/Options.h"
#include "compiler/Output.h"
#include "compiler/Source.h"

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace ingot {

struct Callbacks {
  MessageHandler onMessage;
  /// Told of each step as it starts. Returning false ends the compile.
  llvm::function_ref<bool(const char *step, unsigned index, unsigned count)> onStep;
};

/// Compiles `source` in a context of its own, with options that have been settled. Unless `onStep`
/// ended it, a compile that fails has reported an error.
mlir::LogicalResult compile(const Options &options, const Source &source, Output &output,
                            const Callbacks &callbacks);

} // namespace ingot
