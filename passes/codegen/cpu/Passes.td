include "mlir/Pass/PassBase.td"

def GenerateCpuKernelsPass : Pass<"ingot-codegen-generate-cpu-kernels", "::ingot::hal::VariantOp"> {
  let summary = "Replaces each `flow.kernel` with exports and functions of vector code";
  let description = [{
    A kernel's root picks its generator, which emits `scf`, `vector` and `arith` directly and inlines
    the fused ops. A function takes its bindings as flat buffers, the worker's scratch, the kernel's
    scalars, and the range of workgroups to run.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect", "::ingot::util::UtilDialect",
  ];
}
