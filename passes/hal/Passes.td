include "mlir/Pass/PassBase.td"

def MaterializeExecutablesPass : Pass<"ingot-hal-materialize-executables", "::mlir::ModuleOp"> {
  let summary = "Move kernels into executables for the devices";
  let description = [{
    An executable has a variant for each of its device's targets, and each variant a copy of the
    kernels that are dispatched on the device. Devices that have the same targets and mostly the
    same kernels share one executable, so that the shards of a model are compiled once.
  }];
  let dependentDialects = ["::ingot::hal::HALDialect"];
}

def ConvertFromStreamPass : Pass<"ingot-hal-convert-from-stream", "::mlir::ModuleOp"> {
  let summary = "Lower to buffers, command buffers and fences";
  let description = [{
    Each dispatch gets host code that picks an export and its launch geometry, inlined from the
    exports' launch regions. So this runs after code generation.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::ingot::hal::HALDialect",
                           "::ingot::util::UtilDialect"];
}

def VerifyPass : Pass<"ingot-hal-verify", "::mlir::ModuleOp"> {
  let summary = "Check that the module holds only what the vm phase can serialise";
}
