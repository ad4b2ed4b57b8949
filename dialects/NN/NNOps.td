#ifndef INGOT_DIALECTS_NN_OPS
#define INGOT_DIALECTS_NN_OPS

include "dialects/NN/NNBase.td"
include "mlir/Dialect/Arith/IR/ArithBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def NN_ReshapeOp : NN_Op<"reshape", [Pure, AllElementTypesMatch<["source", "result"]>]> {
  let summary = "The same elements, in row-major order, under another shape";
  let description = [{
    Unlike `tensor.expand_shape` and `tensor.collapse_shape`, this regroups dynamic dimensions
    freely and in one step. Whoever builds it must prove or check that the element counts agree.

    ```mlir
    %heads = nn.reshape %x : tensor<?x384xf32> -> tensor<?x?x12x32xf32>{%batch, %length}
    ```
  }];
  let arguments = (ins AnyRankedTensor:$source, Variadic<Index>:$result_dims);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source attr-dict `:` type($source) `->` custom<ShapedType>(type($result), $result_dims)
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
}

def NN_SoftmaxOp : NN_Op<"softmax", [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "exp(x - max(x)) / sum(exp(x - max(x))) along one axis";
  let description = [{
    A row that holds a NaN, or only negative infinities, gives NaNs.

    ```mlir
    %p = nn.softmax %scores axis 1 : tensor<4x?xf32>
    ```
  }];
  let arguments = (ins RankedTensorOf<[AnyFloat]>:$input, I64Attr:$axis);
  let results = (outs RankedTensorOf<[AnyFloat]>:$result);
  let assemblyFormat = "$input `axis` $axis attr-dict `:` type($input)";
  let hasVerifier = 1;
}

def NN_ScanOp : NN_Op<"scan", [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "Running totals along one axis";
  let description = [{
    Each element of the result combines the input's elements up to and including its own, in order.
    Narrow floats accumulate in f32. An exclusive or reversed scan is this one between views.

    ```mlir
    %sums = nn.scan addf %x axis 1 : tensor<4x?xf32>
    ```
  }];
  let arguments = (ins AtomicRMWKindAttr:$kind, AnyRankedTensor:$input, I64Attr:$axis);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$kind $input `axis` $axis attr-dict `:` type($input)";
  let hasVerifier = 1;
}

def NN_SortOp : NN_Op<"sort", [Pure]> {
  let summary = "The positions along one axis, in the order of their keys";
  let description = [{
    Equal keys keep their order, and a NaN is greater than any number. The result has the shape of
    the keys, but may be shorter along the axis: it then holds the start of the order. Gathering
    with it sorts the keys, or anything that goes with them.

    ```mlir
    %top = nn.sort descending %scores axis 1 : tensor<?x1000xf32> -> tensor<?x5xi64>{%batch}
    ```
  }];
  let arguments = (ins AnyRankedTensor:$keys, I64Attr:$axis, UnitAttr:$descending,
                       UnitAttr:$is_unsigned, Variadic<Index>:$result_dims);
  let results = (outs RankedTensorOf<[I64]>:$result);
  let assemblyFormat = [{
    (`descending` $descending^)? (`unsigned` $is_unsigned^)? $keys `axis` $axis attr-dict
    `:` type($keys) `->` custom<ShapedType>(type($result), $result_dims)
  }];
  let hasVerifier = 1;
}

def NN_ScatterOp : NN_Op<"scatter", [
    Pure, AllTypesMatch<["dest", "result"]>, AllElementTypesMatch<["updates", "dest"]>,
    AllRanksMatch<["updates", "indices", "dest"]>]> {
  let summary = "Combines each update into the place that its index gives along one axis";
  let description = [{
    With `axis 0`, `result[indices[i][j]][j]` takes in `updates[i][j]`, in the order of `i`. An
    update whose index is negative or past the end is dropped. `indices` has the shape of `updates`,
    which is no larger than `dest` off the axis. To scatter whole slices, broadcast the indices.

    ```mlir
    %y = nn.scatter assign %u at %i into %x axis 0 : tensor<2x8xf32>, tensor<2x8xi64>, tensor<9x8xf32>
    ```
  }];
  let arguments = (ins AtomicRMWKindAttr:$kind, AnyRankedTensor:$updates,
                       RankedTensorOf<[I32, I64]>:$indices, AnyRankedTensor:$dest, I64Attr:$axis);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $kind $updates `at` $indices `into` $dest `axis` $axis attr-dict
    `:` type($updates) `,` type($indices) `,` type($dest)
  }];
  let hasVerifier = 1;
}

def NN_CheckRangeOp : NN_Op<"check_range", [Pure]> {
  let summary = "Gives `value`, and fails the call unless it lies in `[low, high]`";
  let description = [{
    It stands in the body of a `linalg.generic`. A kernel that evaluates it with a value outside the
    range continues, and the call fails when the kernel's submission ends. In `message`, `{0}`,
    `{1}` and `{2}` stand for the three operands. An element that no result depends on may never be
    evaluated, and so never be checked.

    ```mlir
    %row = nn.check_range %index in [%zero, %last], "index {0} is not from {1} to {2}"
    ```
  }];
  let arguments = (ins Index:$value, Index:$low, Index:$high, StrAttr:$message);
  let results = (outs Index:$result);
  let assemblyFormat = "$value `in` `[` $low `,` $high `]` `,` $message attr-dict";
  let hasFolder = 1;
}

#endif
