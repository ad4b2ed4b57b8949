include "mlir/Pass/PassBase.td"

class GlobalPass<string name> : Pass<"ingot-global-" # name, "::mlir::ModuleOp"> {
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect", "::ingot::flow::FlowDialect",
    "::ingot::util::UtilDialect",
  ];
}

def TieGlobalsPass : GlobalPass<"tie-globals"> {
  let summary = "Keeps the dynamic dimensions of each global in globals of their own";
  let description = [{
    Where a function is entered, the dimensions that `ingot.dims` names alike on its arguments and
    on the globals that it reads are checked to be equal, and become one value. A mutable global
    with no elements is not refused: it takes on those extents, and is filled with zeros.
  }];
}

def AppendInPlacePass : GlobalPass<"append-in-place"> {
  let summary = "Gives spare room to a global that is stored with more entries than it was loaded";
  let description = [{
    The global then holds a tensor that is longer along the axis of the concatenation. A load is a
    slice of it, which kernels read through, and the concatenation is an insertion. A branch moves
    it to larger memory when it is full. Updates between the load and the store stay in place too.
  }];
}

def TieShapesPass : GlobalPass<"tie-shapes"> {
  let summary = "States the dimensions of arguments and of tensors that control flow carries";
  let description = [{
    Loops and branches carry each dynamic dimension as an index beside its tensor. Argument
    dimensions that share a name, which the runtime checks to be equal, become one value.
  }];
}

def CheckShapesPass : GlobalPass<"check-shapes"> {
  let summary = "Checks at run time whatever an op assumes of shapes and that cannot be proved";
  let description = [{
    Kernels then need no bounds checks, except on indices that they read from data.
  }];
}

def CheckOverflowPass : GlobalPass<"check-overflow"> {
  let summary = "Checks at run time that sizes and indices are far from overflowing";
  let description = [{
    Every proof about shapes, and the memory plan, takes their arithmetic to be exact.
  }];
}

def ResolveShapesPass : GlobalPass<"resolve-shapes"> {
  let summary = "Computes dimensions from the arguments' dimensions, not from other tensors";
  let description = [{
    Afterwards no tensor is computed, or kept alive, only for its shape.
  }];
}

def DecomposeSoftmaxPass : GlobalPass<"decompose-softmax"> {
  let summary = "Spells softmax as generics, which fusion joins into one row kernel";
}

def FoldConstantsPass : GlobalPass<"fold-constants"> {
  let summary = "Folds reshapes into constants, and fills into their users";
}

def SeparateFactorsPass : GlobalPass<"separate-factors"> {
  let summary = "Moves zero points out of the bodies of integer products";
  let description = [{
    The quantized ops of linalg and TOSA subtract them for each product. As elementwise producers
    they leave a plain contraction, and `fold-quantization` finds them.
  }];
}

def PropagateLayoutsPass : GlobalPass<"propagate-layouts"> {
  let summary = "Puts channels last, and sinks transposes until they vanish into indexing maps";
  let description = [{
    A contraction's columns become its result's innermost dimensions, since that is how its tiles
    are stored. Each later op follows the layout of its operands, so that a transpose is left only
    where a reshape or a result needs the model's own order.
  }];
}

def PlacePass : GlobalPass<"place"> {
  let summary = "Gives every op a device, and inserts transfers";
  let description = [{
    An op runs where `--place` says, or else with its first operand that was placed explicitly, or
    else on the default device. What depends only on constants and immutable globals is made again
    on each device that uses it. Afterwards ops on different devices share a tensor only through a
    transfer, so no later pass can fuse them.
  }];
}

def FoldQuantizationPass : GlobalPass<"fold-quantization"> {
  let summary = "Multiplies the codes of quantized operands, and scales the sums afterwards";
  let description = [{
    It applies to a contraction both of whose operands are `(code - zero) * scale`, however they
    came to be. The products are of bytes where the zero points allow, with the signedness that the
    device multiplies fastest, and else of 16-bit differences. Either way the sums are exact.
  }];
}

def SplitReductionsPass : GlobalPass<"split-reductions"> {
  let summary = "Reduces rows that are few and long in two steps";
  let description = [{
    The first step reduces chunks of each row, which gives every thread work, and the second
    joins the chunks. A mean and its variance share the first, so a norm reads its input only twice.
  }];
}

def NarrowPrecisionPass : GlobalPass<"narrow-precision"> {
  let summary = "Stores f32 weights and activations in the type that `ingot.precision` names";
  let description = [{
    Only storage changes: a value is rounded where it leaves a kernel or enters a contraction, and
    widened where it is read. The pass asks fusion what will be stored.
  }];
}

def NarrowExactWeightsPass : GlobalPass<"narrow-exact-weights"> {
  let summary = "Stores as bf16 the f32 weights that lose nothing by it, on a native CPU";
  let description = [{
    Most language models are trained in bf16 and widened when they are exported. A product with few
    rows is as fast as its weights are read, and this halves them. It changes no result.
  }];
}

def PackWeightsPass : GlobalPass<"pack-weights"> {
  let summary = "Gives the constant operand of each contraction the `#flow.packed` encoding";
  let description = [{
    The packing is folded into the constant when the targets of its device agree on it. Otherwise
    it is a copy into the encoded type, which hoisting then moves to load time.
  }];
}

def HoistConstantsPass : GlobalPass<"hoist-constants"> {
  let summary = "Moves computations on constants into an initializer";
  let description = [{
    A value that is much larger than the constants that it comes from stays where it is, to be fused
    into its users.
  }];
}

def VerifyGlobalPass : GlobalPass<"verify"> {
  let summary = "Checks that every shape is known and that only ops that fusion knows remain";
}
