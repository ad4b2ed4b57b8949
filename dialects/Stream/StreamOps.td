#ifndef INGOT_DIALECTS_STREAM_STREAMOPS_TD
#define INGOT_DIALECTS_STREAM_STREAMOPS_TD

include "dialects/Stream/StreamBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

include "dialects/Stream/StreamValueOps.td"
include "dialects/Stream/StreamCommandOps.td"

#endif
