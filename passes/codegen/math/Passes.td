include "mlir/Pass/PassBase.td"

def AllowContractionPass : Pass<"ingot-codegen-allow-contraction"> {
  let summary = "Lets multiplications fuse with additions, and takes away every other licence";
  let description = [{
    Sets `fastmath<contract>` on additions, subtractions and multiplications, and clears the
    fast-math flags of all other ops. It runs before the math library is expanded, which needs each
    of its own roundings.
  }];
}

def ExpandMathPass : Pass<"ingot-codegen-expand-math"> {
  let summary = "Expands the math functions that no processor has an instruction for";
  let description = [{
    Replaces elementary functions of f32 and f64 scalars and 1-D vectors by arithmetic, so that a
    kernel imports nothing and stays vectorised. NaN, infinities, signed zeros and subnormal numbers
    follow C's `<math.h>`, and docs/numerics.md gives the error bounds.

    What remains of the math dialect is `absf`, `copysign`, `sqrt`, the bit counts, and whatever the
    options say that the target has. The emitted ops carry no fast-math flag and must not be given
    one: they rely on each rounding.
  }];
  let options = [
    Option<"hasFma", "has-fma", "bool", "true", "The target has a fused multiply-add">,
    Option<"hasRounding", "has-rounding", "bool", "true",
           "The target can round a float to an integral float">,
    Option<"hasLibrary", "has-library", "bool", "false",
           "The target has its own library of the functions in C's <math.h>">,
  ];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::math::MathDialect",
                           "mlir::scf::SCFDialect", "mlir::vector::VectorDialect"];
}

def WidenNarrowFloatsPass : Pass<"ingot-codegen-widen-narrow-floats"> {
  let summary = "Does f16 and bf16 arithmetic in f32";
  let description = [{
    Each operation on f16 or bf16 extends its operands, works in f32 and rounds its result.
    Conversions that the target lacks become integer arithmetic, which rounds to nearest even and
    keeps subnormal numbers. That includes every bf16 conversion, since the instructions for those
    flush to zero. Afterwards such values are only moved, selected and bitcast.
  }];
  let options = [
    Option<"hasHalfConversion", "has-half-conversion", "bool", "true",
           "The target converts between f16 and f32">,
  ];
  let dependentDialects = ["mlir::arith::ArithDialect", "mlir::math::MathDialect"];
}
