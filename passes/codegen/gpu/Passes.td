include "mlir/Pass/PassBase.td"

def GenerateGpuKernelsPass : Pass<"ingot-codegen-generate-gpu-kernels", "::ingot::hal::VariantOp"> {
  let summary = "Replaces each `flow.kernel` with exports and the functions that their threads run";
  let description = [{
    Gives a kernel three exports, after any for special shapes: a fast one with 32-bit indices, guarded if its shapes are
    dynamic; a modest one with 64-bit indices; and a plain one that always fits. Only the back end
    can tell what fits in the registers, so it drops those that do not, and those after the first
    that always applies.

    A function takes its bindings as flat buffers, and then the kernel's scalars. It names no vendor:
    it uses the `gpu` dialect's ids, barriers and shuffles, `memref.alloc` for workgroup memory, and
    the `simt` dialect for matrix instructions.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect", "::mlir::gpu::GPUDialect",
    "::mlir::math::MathDialect", "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect", "::ingot::simt::SIMTDialect",
  ];
}

def ApproximateForHalvesPass : Pass<"ingot-codegen-approximate-for-halves", "hal::VariantOp"> {
  let summary = "Uses the hardware's exponential and reciprocal in kernels that store f16 or bf16";
  let description = [{
    Their errors are far below those of the results' rounding. With the exact functions, arithmetic
    and not memory would limit a SiLU or a softmax of halves.
  }];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::math::MathDialect"];
}
