// Resources as memory, the commands that read and write them, and their order in time.

def Stream_AllocOp : Stream_Op<"alloc"> {
  let summary = "Allocates memory, which is freed after its last use";
  let description = [{
    The lifetime says where the memory may end up: nowhere beyond the call (`transient`), with the
    caller (`external`), in a mutable global (`variable`) or in an immutable one (`constant`).
  }];
  let arguments = (ins Stream_Lifetime:$lifetime, Index:$size);
  let results = (outs Res<Stream_Resource, "", [MemAlloc]>:$result);
  let assemblyFormat = "$lifetime $size attr-dict `:` qualified(type($result))";
}

def Stream_PoolOp : Stream_Op<"pool"> {
  let summary = "Brings a range of the module's constant pool to a device";
  let arguments = (ins I64Attr:$offset, I64Attr:$length);
  let results = (outs Res<Stream_Resource, "", [MemAlloc]>:$result);
  let assemblyFormat = "`[` $offset `for` $length `]` attr-dict `:` qualified(type($result))";
}

def Stream_ParameterOp : Stream_Op<"parameter"> {
  let summary = "Brings one of the constant pool's `parameters` to a device";
  let arguments = (ins I64Attr:$ordinal, I64Attr:$length);
  let results = (outs Res<Stream_Resource, "", [MemAlloc]>:$result);
  let assemblyFormat = "$ordinal `size` $length attr-dict `:` qualified(type($result))";
}

def Stream_ViewOp : Stream_Op<"view", [Pure, AllTypesMatch<["source", "result"]>]> {
  let summary = "A part of a resource, sharing its memory";
  let arguments = (ins Stream_Resource:$source, Index:$offset, Index:$size);
  let results = (outs Stream_Resource:$result);
  let assemblyFormat = "$source `[` $offset `for` $size `]` attr-dict `:` qualified(type($result))";
}

def Stream_SubmitOp : Stream_Op<"submit", [
    SingleBlockImplicitTerminator<"YieldOp">, NoRegionArguments]> {
  let summary = "Work that goes to a device's queue at once";
  let description = [{
    The body starts when every timepoint in `waits` is reached, and the host carries on meanwhile.
    Until memory is planned it holds value ops and yields those that are used later. Afterwards it
    holds only commands, which may run concurrently between barriers.

    ```mlir
    %done = stream.submit @cpu after(%ready) {
      stream.command.dispatch @exp(%x) writes(%t) : !stream.resource<@cpu>
      stream.command.barrier
      stream.command.dispatch @sum(%t) writes(%y) : !stream.resource<@cpu>
    }
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$device, Variadic<Stream_Timepoint>:$waits);
  let results = (outs Stream_Timepoint:$done, Variadic<Stream_Resource>:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $device (`after` `(` $waits^ `)`)? (`->` type($outputs)^)? $region attr-dict
  }];
  let skipDefaultBuilders = 1;
  let builders = [
    OpBuilder<(ins "::mlir::FlatSymbolRefAttr":$device, CArg<"::mlir::ValueRange", "{}">:$yielded)>
  ];
  let hasRegionVerifier = 1;
}

def Stream_YieldOp : Stream_Op<"yield", [Pure, Terminator, HasParent<"SubmitOp">]> {
  let summary = "Ends a submission";
  let arguments = (ins Variadic<Stream_Resource>:$values);
  let builders = [OpBuilder<(ins), [{}]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Stream_CommandDispatchOp : Stream_Op<"command.dispatch", [
    AttrSizedOperandSegments, HasParent<"SubmitOp">]> {
  let summary = "Runs a kernel whose bindings are `inputs`, then `outputs`";
  let arguments = (ins FlatSymbolRefAttr:$kernel,
                       Arg<Variadic<Stream_Resource>, "", [MemRead]>:$inputs,
                       Variadic<Stream_Scalar>:$scalars,
                       Arg<Variadic<Stream_Resource>, "", [MemWrite]>:$outputs);
  let assemblyFormat = [{
    $kernel `(` $inputs `)` (`` `[` $scalars^ `:` type($scalars) `]`)? `writes` `(` $outputs `)`
    attr-dict `:` custom<SharedType>(ref($inputs), ref($outputs), type($inputs), type($outputs))
  }];
  let hasVerifier = 1;
}

def Stream_CommandCopyOp : Stream_Op<"command.copy", [HasParent<"SubmitOp">]> {
  let summary = "Fills `target` from a resource of the same size";
  let description = [{
    A copy from another device is a transfer, and has a submission to itself.
  }];
  let arguments = (ins Arg<Stream_Resource, "", [MemRead]>:$source,
                       Arg<Stream_Resource, "", [MemWrite]>:$target);
  let assemblyFormat = [{
    $source `to` $target attr-dict `:` qualified(type($source)) `->` qualified(type($target))
  }];
}

def Stream_CommandCollectOp : Stream_Op<"command.collect", [HasParent<"SubmitOp">]> {
  let summary = "Fills `target` with the same range of each source; a transfer";
  let arguments = (ins Arg<Variadic<Stream_Resource>, "", [MemRead]>:$sources, Index:$offset,
                       Index:$length, Arg<Stream_Resource, "", [MemWrite]>:$target);
  let assemblyFormat = [{
    $sources ` ` `[` $offset `for` $length `]` `to` $target attr-dict
    `:` functional-type($sources, $target)
  }];
}

def Stream_CommandBarrierOp : Stream_Op<"command.barrier", [HasParent<"SubmitOp">]> {
  let summary = "Makes later commands wait for earlier ones";
  let assemblyFormat = "attr-dict";
}

def Stream_EntryOp : Stream_Op<"entry", [Pure, HasParent<"mlir::func::FuncOp">]> {
  let summary = "When the caller lets this call start";
  let results = (outs Stream_Timepoint:$result);
  let assemblyFormat = "attr-dict";
}

def Stream_ExitOp : Stream_Op<"exit", [HasParent<"mlir::func::FuncOp">]> {
  let summary = "Tells the caller that the call is complete once `waits` are reached";
  let arguments = (ins Variadic<Stream_Timepoint>:$waits);
  let assemblyFormat = "`after` `(` $waits `)` attr-dict";
}

def Stream_JoinOp : Stream_Op<"join", [Pure]> {
  let summary = "The latest of some timepoints; with none, one that is already reached";
  let arguments = (ins Variadic<Stream_Timepoint>:$waits);
  let results = (outs Stream_Timepoint:$result);
  let assemblyFormat = "`(` $waits `)` attr-dict";
  let hasFolder = 1;
}

def Stream_AwaitOp : Stream_Op<"await"> {
  let summary = "Blocks the host until a timepoint is reached";
  let arguments = (ins Stream_Timepoint:$timepoint);
  let assemblyFormat = "$timepoint attr-dict";
}
