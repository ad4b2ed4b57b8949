#ifndef INGOT_DIALECTS_HAL_OPS
#define INGOT_DIALECTS_HAL_OPS

include "dialects/HAL/HALBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

include "dialects/HAL/HALExecutableOps.td"
include "dialects/HAL/HALHostOps.td"

#endif
