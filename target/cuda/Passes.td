include "mlir/Pass/PassBase.td"

def ConvertToNVVMPass : Pass<"ingot-cuda-convert-to-nvvm", "mlir::ModuleOp"> {
  let summary = "Converts a kernel function to the LLVM and NVVM dialects";
  let description = [{
    Does for NVIDIA what `ingot-rocm-convert-to-rocdl` does for AMD. Math becomes LLVM's intrinsics,
    never calls of libdevice, and a shuffle of any type moves 32-bit words.
  }];
  let options = [Option<"chip", "chip", "std::string", "\"sm_80\"", "The architecture">,
                 Option<"fastFp8", "fast-fp8", "bool", "false",
                        "Multiply fp8 with the instructions whose sums keep about 14 bits">];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::cf::ControlFlowDialect",
                           "mlir::LLVM::LLVMDialect", "mlir::memref::MemRefDialect",
                           "mlir::NVVM::NVVMDialect", "mlir::vector::VectorDialect"];
}
