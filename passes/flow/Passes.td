include "mlir/Pass/PassBase.td"

class FlowPass<string name> : Pass<"ingot-flow-" # name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::ingot::flow::FlowDialect"];
}

def FormRegionsPass : FlowPass<"form-regions"> {
  let summary = "Fuses tensor ops into regions, each of which will be one kernel";
  let description = [{
    A reduction takes in the consumers that follow its elements: a contraction its epilogue, and a
    row reduction the rest of its norm or softmax. An elementwise op joins its users if they are all
    in one region and would not compute it many times over. Views are copied into every region that
    reads through them.
  }];
}

def OutlineKernelsPass : FlowPass<"outline-kernels"> {
  let summary = "Turns each region into a kernel and a dispatch";
  let description = [{
    A kernel takes the leaves of its shapes and recomputes the rest, so that the relations between
    its extents stay visible to the code generator.
  }];
}

def DeduplicateKernelsPass : FlowPass<"deduplicate-kernels"> {
  let summary = "Keeps one of each set of equal kernels, and names it for its place and kind";
}

def LowerHostOpsPass : FlowPass<"lower-host-ops"> {
  let summary = "Rewrites the tensor ops that are left on the host into flow ops";
}

def VerifyFlowPass : FlowPass<"verify"> {
  let summary = "Checks that only flow ops touch tensors, and that their dimensions are stated";
}
