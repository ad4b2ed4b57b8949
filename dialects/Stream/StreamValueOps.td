// Resources as values. Ops that make one declare an allocation, so that CSE never merges two that
// copy-on-write has told apart.

def Stream_ImportOp : Stream_Op<"import", [Pure]> {
  let summary = "The bytes of a function's argument, which are never written";
  let arguments = (ins AnyRankedTensor:$tensor, Index:$size);
  let results = (outs Stream_Resource:$result);
  let assemblyFormat = [{
    $tensor `size` $size attr-dict `:` type($tensor) `->` qualified(type($result))
  }];
}

def Stream_ExportOp : Stream_Op<"export"> {
  let summary = "Gives a resource to the caller as a tensor";
  let arguments = (ins Stream_Resource:$source, Variadic<Index>:$dynamic_dims);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source (`dims` `[` $dynamic_dims^ `]`)? attr-dict
    `:` qualified(type($source)) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Stream_ConstantOp : Stream_Op<"constant", [Pure]> {
  let summary = "The bytes of a constant tensor, which are never written";
  let arguments = (ins AnyAttr:$value);
  let results = (outs Stream_Resource:$result);
  let assemblyFormat = "`(` $value `)` attr-dict `:` qualified(type($result))";
}

def Stream_SizeOp : Stream_Op<"size", [Pure]> {
  let summary = "The size of a resource in bytes";
  let arguments = (ins Stream_Resource:$source);
  let results = (outs Index:$result);
  let assemblyFormat = "$source attr-dict `:` qualified(type($source))";
  let hasFolder = 1;
}

def Stream_EmptyOp : Stream_Op<"empty"> {
  let summary = "A resource with undefined contents";
  let arguments = (ins Index:$size);
  let results = (outs Res<Stream_Resource, "", [MemAlloc]>:$result);
  let assemblyFormat = "`size` $size attr-dict `:` qualified(type($result))";
}

def Stream_CloneOp : Stream_Op<"clone"> {
  let summary = "A copy of a resource in memory of its own";
  let description = [{
    When the two types name different devices this is a transfer.
  }];
  let arguments = (ins Stream_Resource:$source, Index:$size);
  let results = (outs Res<Stream_Resource, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    $source `size` $size attr-dict `:` qualified(type($source)) `->` qualified(type($result))
  }];
}

def Stream_CollectOp : Stream_Op<"collect"> {
  let summary = "The same range of several resources, on any devices, laid end to end";
  let description = [{
    This is what one member receives in a collective, and a transfer. `size` is `length` times the
    number of sources.

    ```mlir
    %both = stream.collect %a, %b [%offset for %length] size %size
        : (!stream.resource<@d0>, !stream.resource<@d1>) -> !stream.resource<@d1>
    ```
  }];
  let arguments = (ins Variadic<Stream_Resource>:$sources, Index:$offset, Index:$length,
                       Index:$size);
  let results = (outs Res<Stream_Resource, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    $sources ` ` `[` $offset `for` $length `]` `size` $size attr-dict
    `:` functional-type($sources, $result)
  }];
}

def Stream_DispatchOp : Stream_Op<"dispatch", [AttrSizedOperandSegments]> {
  let summary = "Runs a kernel on resources of one device";
  let description = [{
    `updates` and `reuses` give an input's position, or -1, for each result. A result starts from
    the contents of the input that it updates, and may take the memory of the one that it reuses.
    Copy-on-write settles both: after it there are no `reuses`, and every update is in place.

    ```mlir
    %y = stream.dispatch @add(%a, %b)[%n : index] sizes [%bytes] reuses [0]
        : (!stream.resource<@cpu>, !stream.resource<@cpu>) -> !stream.resource<@cpu>
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<Stream_Resource>:$inputs,
                       Variadic<Stream_Scalar>:$scalars, Variadic<Index>:$sizes,
                       OptionalAttr<DenseI64ArrayAttr>:$updates,
                       OptionalAttr<DenseI64ArrayAttr>:$reuses);
  let results = (outs Res<Variadic<Stream_Resource>, "", [MemAlloc]>:$outputs);
  let assemblyFormat = [{
    $kernel `(` $inputs `)` (`` `[` $scalars^ `:` type($scalars) `]`)? `sizes` `[` $sizes `]`
    (`updates` $updates^)? (`reuses` $reuses^)? attr-dict `:` functional-type($inputs, $outputs)
  }];
  let extraClassDeclaration = [{
    /// The input that result `index` updates, or null.
    ::mlir::OpOperand *getUpdatedInput(unsigned index);
    /// The input whose memory result `index` may take, or null.
    ::mlir::OpOperand *getReusableInput(unsigned index);
  }];
  let hasVerifier = 1;
}

def Stream_LoadOp : Stream_Op<"load"> {
  let summary = "Reads the element at a byte offset back to the host";
  let arguments = (ins Arg<Stream_Resource, "", [MemRead]>:$source, Index:$offset);
  let results = (outs Stream_Scalar:$result);
  let assemblyFormat = [{
    $source `[` $offset `]` attr-dict `:` qualified(type($source)) `->` qualified(type($result))
  }];
}
