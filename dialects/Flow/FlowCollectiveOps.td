// A collective is one op for a whole group of devices, with an operand and a result for each member.
// The input phase expands all four into `flow.tensor.collect` and ordinary computation.

class Flow_CollectiveOp<string mnemonic, dag parameters, string syntax>
    : Flow_Op<mnemonic, [Pure, InferTypeOpAdaptor]> {
  let arguments = !con(parameters, (ins FlatSymbolRefArrayAttr:$devices));
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = syntax # [{
    `on` $devices attr-dict `:` custom<CommonType>(ref($inputs), type($inputs))
  }];
  let hasVerifier = 1;
}

def Flow_AllReduceOp : Flow_CollectiveOp<"all_reduce",
    (ins AtomicRMWKindAttr:$kind, Variadic<AnyRankedTensor>:$inputs), "$kind $inputs"> {
  let summary = "Gives each member the elementwise combination of all members' tensors";
  let description = [{
    The tensors are combined in the order of the group, narrow floats in f32, so every member gets
    the same bits.

    ```mlir
    %sum:2 = flow.all_reduce addf %a, %b on [@d0, @d1] : tensor<?x4xf32>
    ```
  }];
}

def Flow_AllGatherOp : Flow_CollectiveOp<"all_gather",
    (ins Variadic<AnyRankedTensor>:$inputs, I64Attr:$axis), "$inputs `axis` $axis"> {
  let summary = "Gives each member the concatenation of all members' tensors";
  let description = [{
    ```mlir
    %whole:2 = flow.all_gather %a, %b axis 1 on [@d0, @d1] : tensor<?x4xf32>  // ?x8 each
    ```
  }];
}

def Flow_ReduceScatterOp : Flow_CollectiveOp<"reduce_scatter",
    (ins AtomicRMWKindAttr:$kind, Variadic<AnyRankedTensor>:$inputs, I64Attr:$axis),
    "$kind $inputs `axis` $axis"> {
  let summary = "Gives each member its own block, along one axis, of what `all_reduce` would give";
  let description = [{
    ```mlir
    %part:2 = flow.reduce_scatter addf %a, %b axis 1 on [@d0, @d1] : tensor<?x4xf32>  // ?x2 each
    ```
  }];
}

def Flow_AllToAllOp : Flow_CollectiveOp<"all_to_all",
    (ins Variadic<AnyRankedTensor>:$inputs, I64Attr:$split_axis, I64Attr:$concat_axis),
    "$inputs `split` $split_axis `concat` $concat_axis"> {
  let summary = "Gives each member the concatenation of its own block of all members' tensors";
  let description = [{
    ```mlir
    %mine:2 = flow.all_to_all %a, %b split 1 concat 0 on [@d0, @d1] : tensor<3x4xf32>  // 6x2 each
    ```
  }];
}

def Flow_TensorCollectOp : Flow_Op<"tensor.collect", [Pure, InferTypeOpAdaptor]> {
  let summary = "Stacks tensors from any devices on one: what a member receives in a collective";
  let description = [{
    `result[i]` is the i-th source. With a `part` it is that source's `[part]` instead, and the first
    extent of a source is the number of sources. The sources have equal shapes.

    ```mlir
    %both = flow.tensor.collect %a, %b to @d1 : tensor<?xf32>              // 2x?
    %mine = flow.tensor.collect %c, %d part 1 to @d1 : tensor<2x?xf32>     // 2x?
    ```
  }];
  let arguments = (ins Variadic<AnyRankedTensor>:$sources, OptionalAttr<I64Attr>:$part,
                       FlatSymbolRefAttr:$target);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $sources (`part` $part^)? `to` $target attr-dict
    `:` custom<CommonType>(ref($sources), type($sources))
  }];
  let hasVerifier = 1;
}
