#pragma once

#include "compiler/Options.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Support/Timing.h"

namespace ingot {

/// Takes `module` from the output of the phase before to the output of `phase`.
mlir::LogicalResult runPhase(Phase phase, mlir::ModuleOp module, const Options &options,
                             mlir::TimingScope &timing);

/// Checks that `module`, which a person may have edited, is something that `phase` could give.
mlir::LogicalResult verifyPhase(Phase phase, mlir::ModuleOp module);

} // namespace ingot
