include "mlir/Pass/PassBase.td"

def ConvertToLLVMPass : Pass<"ingot-llvmcpu-convert-to-llvm", "mlir::ModuleOp"> {
  let summary = "Converts kernel functions to the LLVM dialect";
  let description = [{
    Applies the upstream conversions, and reports any op or type that they leave. Narrow floats that
    the target cannot convert become `i16`: by now they are only moved, and LLVM would call a
    library even for some of that.
  }];
  let options = [
    Option<"hasHalfConversion", "has-half-conversion", "bool", "true",
           "The target converts between f16 and f32">,
  ];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::cf::ControlFlowDialect",
                           "mlir::LLVM::LLVMDialect", "mlir::vector::VectorDialect"];
}
