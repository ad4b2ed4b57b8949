include "mlir/Pass/PassBase.td"

def ConvertToROCDLPass : Pass<"ingot-rocm-convert-to-rocdl", "mlir::ModuleOp"> {
  let summary = "Converts a kernel function to the LLVM and ROCDL dialects";
  let description = [{
    Gives each allocation of workgroup memory a global, and applies the upstream conversions. Indices
    have 32 bits if the module's function is marked `hal.narrow_indices`.
  }];
  let options = [Option<"chip", "chip", "std::string", "\"gfx942\"", "The chip, without features">];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::cf::ControlFlowDialect",
                           "mlir::LLVM::LLVMDialect", "mlir::memref::MemRefDialect",
                           "mlir::ROCDL::ROCDLDialect", "mlir::vector::VectorDialect"];
}
