#pragma once

#include "dialects/Flow/FlowDialect.h"
#include "dialects/HAL/HALDialect.h"
#include "dialects/Stream/StreamDialect.h"
#include "dialects/Util/UtilDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace ingot::stream {

/// On the memory of a tensor with no defined contents, which may be read before it is written.
inline constexpr llvm::StringLiteral kUndefinedAttr = "stream.undefined";

#define GEN_PASS_DECL
#include "passes/stream/Passes.h.inc"

void registerPasses();

/// Decides where, when and in what memory a flow program's dispatches run. `verifiesPlan` adds the
/// passes that check those decisions.
void buildPipeline(mlir::OpPassManager &pm, bool verifiesPlan);

} // namespace ingot::stream
