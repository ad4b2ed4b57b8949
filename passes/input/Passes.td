include "mlir/Pass/PassBase.td"

class InputPass<string name> : Pass<"ingot-input-" # name, "::mlir::ModuleOp"> {
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect", "::ingot::nn::NNDialect", "::ingot::util::UtilDialect",
  ];
}

def ImportAffinitiesPass : InputPass<"import-affinities"> {
  let summary = "Translates IREE's affinities, and checks that each `--place` matches a node";
  let dependentDialects = ["::ingot::flow::FlowDialect"];
}

def ConvertTosaPass : InputPass<"convert-tosa"> {
  let summary = "Runs upstream's conversions from TOSA, on a module that has any";
  let description = [{
    Unsigned arguments and results become signless, and are marked `ingot.unsigned`.
  }];
}

def StructureControlFlowPass : InputPass<"structure-control-flow"> {
  let summary = "Turns branches and switches into `scf.if` and `scf.while`";
}

def DecomposeLinalgPass : InputPass<"decompose-linalg"> {
  let summary = "Rewrites the linalg ops that are no loop nest: packing and Winograd's transforms";
}

def ImportGlobalsPass : InputPass<"import-globals"> {
  let summary = "Turns the variables of TOSA and the globals of `ml_program` into `util.global`";
}

def GuardAtan2Pass : InputPass<"guard-atan2"> {
  let summary = "Keeps `math.atan2` from ever seeing two zeros";
  let description = [{
    Upstream folds that to NaN, where IEEE 754 gives a zero or pi. A one with the sign of the second
    zero gives the same.
  }];
}

def LowerGathersPass : InputPass<"lower-gathers"> {
  let summary = "Rewrites `tensor.gather` and `tensor.scatter` into accesses to single elements";
}

def CheckTypesPass : InputPass<"check-types"> {
  let summary = "Refuses values other than scalars and ranked tensors of supported elements";
}

def WrapScalarsPass : InputPass<"wrap-scalars"> {
  let summary = "Makes every argument, result and global a tensor";
  let description = [{
    A scalar becomes a tensor of rank 0, so that callers deal in one kind of value.
  }];
}

def ExpandCollectivesPass : InputPass<"expand-collectives"> {
  let summary = "Rewrites collectives into `flow.tensor.collect`, views and elementwise ops";
  let description = [{
    Only the movement of data is left to the runtime. What combines the members' tensors is generated
    code, so it serves every element type and target, and fuses with what follows.
  }];
}

def LowerTensorOpsPass : InputPass<"lower-tensor-ops"> {
  let summary = "Rewrites tensor ops into generics, reshapes and rank-preserving slices";
}

def LowerLoopsPass : InputPass<"lower-loops"> {
  let summary = "Rewrites scf into `if`, `while`, and signed `for` loops with a positive step";
}

def NormalizeGenericsPass : InputPass<"normalize-generics"> {
  let summary = "Brings every generic into the form that `passes/structure/Generics.h` describes";
}

def WidenAccumulatorsPass : InputPass<"widen-accumulators"> {
  let summary = "Accumulates sums and products of narrow floats in f32";
}

def VerifyInputPass : InputPass<"verify"> {
  let summary = "Lists every op that the later phases cannot compile";
}
