#ifndef INGOT_DIALECTS_FLOW_OPS
#define INGOT_DIALECTS_FLOW_OPS

include "dialects/Flow/FlowBase.td"
include "mlir/Dialect/Arith/IR/ArithBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/FunctionInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

include "dialects/Flow/FlowCollectiveOps.td"
include "dialects/Flow/FlowDispatchOps.td"
include "dialects/Flow/FlowTensorOps.td"

#endif
