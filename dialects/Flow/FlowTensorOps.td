def Flow_TensorConstantOp : Flow_Op<"tensor.constant", [Pure]> {
  let summary = "A tensor whose bytes are stored in the module, or are a parameter";
  let arguments = (ins AnyAttr:$value, OptionalAttr<FlatSymbolRefAttr>:$affinity);
  let results = (outs AnyStaticShapeTensor:$result);
  let assemblyFormat = "$value (`on` $affinity^)? attr-dict `->` type($result)";
  let hasVerifier = 1;
}

def Flow_TensorEmptyOp : Flow_Op<"tensor.empty", [Pure]> {
  let summary = "A tensor of unspecified elements, for dispatches to update";
  let arguments = (ins Variadic<Index>:$result_dims, OptionalAttr<FlatSymbolRefAttr>:$affinity);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    (`on` $affinity^)? attr-dict `:` custom<ShapedType>(type($result), $result_dims)
  }];
  let hasVerifier = 1;
}

def Flow_TensorReshapeOp : Flow_Op<"tensor.reshape", [
    Pure, AllElementTypesMatch<["source", "result"]>]> {
  let summary = "The same memory under a stated shape";
  let description = [{
    Moves no data. It also states the dimensions of a tensor that has no op to do so, such as a
    block argument.
  }];
  let arguments = (ins AnyRankedTensor:$source, Variadic<Index>:$result_dims);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source attr-dict `:` type($source) `->` custom<ShapedType>(type($result), $result_dims)
  }];
  let hasVerifier = 1;
}

def Flow_TensorLoadOp : Flow_Op<"tensor.load", [
    NoMemoryEffect,
    TypesMatchWith<"the result is an element", "source", "result",
                   "::llvm::cast<::mlir::ShapedType>($_self).getElementType()">]> {
  let summary = "Reads one element back to the host, which waits for it";
  let arguments = (ins AnyRankedTensor:$source, Variadic<Index>:$indices);
  let results = (outs Flow_Scalar:$result);
  let assemblyFormat = "$source `[` $indices `]` attr-dict `:` type($source)";
  let hasVerifier = 1;
}

def Flow_TensorTransferOp : Flow_Op<"tensor.transfer", [
    Pure, AllTypesMatch<["source", "result"]>]> {
  let summary = "The same tensor, on a given device";
  let description = [{
    ```mlir
    %there = flow.tensor.transfer %here : tensor<4xf32> to @gpu
    ```
  }];
  let arguments = (ins AnyRankedTensor:$source, FlatSymbolRefAttr:$target);
  let results = (outs AnyRankedTensor:$result);
  let hasCustomAssemblyFormat = 1;
}
