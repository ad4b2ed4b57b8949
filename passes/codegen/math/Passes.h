#pragma once

#include "mlir/Pass/Pass.h"

namespace ingot::codegen {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/codegen/math/Passes.h.inc"

} // namespace ingot::codegen
