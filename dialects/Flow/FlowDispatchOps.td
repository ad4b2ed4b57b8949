def Flow_Scalar : AnyTypeOf<[Index, AnySignlessInteger, AnyFloat]>;

def Flow_RegionOp : Flow_Op<"region", [RecursiveMemoryEffects, SingleBlock, NoRegionArguments]> {
  let summary = "Tensor ops that will become one kernel";
  let description = [{
    Fusion builds regions, which read values from around them. Outlining then turns each into a
    `flow.kernel` and a `flow.dispatch`.
  }];
  let arguments = (ins Variadic<Index>:$result_dims, OptionalAttr<FlatSymbolRefAttr>:$affinity);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`on` $affinity^)? `->` custom<ShapedTypes>(type($results), $result_dims)
    attr-dict-with-keyword $region
  }];
  let hasVerifier = 1;
}

def Flow_KernelOp : Flow_Op<"kernel", [FunctionOpInterface, IsolatedFromAbove]> {
  let summary = "The body of a dispatch, for any target";
  let description = [{
    Takes tensors, then scalars, and returns tensors. The first use of a tensor argument with
    dynamic dimensions is a `flow.tensor.reshape` that states them in terms of the scalars.
    `sources` names the model's nodes that the kernel came from.
  }];
  let arguments = (ins
    SymbolNameAttr:$sym_name,
    TypeAttrOf<FunctionType>:$function_type,
    OptionalAttr<DictArrayAttr>:$arg_attrs,
    OptionalAttr<DictArrayAttr>:$res_attrs,
    OptionalAttr<StrArrayAttr>:$sources
  );
  let regions = (region SizedRegion<1>:$body);
  let extraClassDeclaration = [{
    ::llvm::ArrayRef<::mlir::Type> getArgumentTypes() { return getFunctionType().getInputs(); }
    ::llvm::ArrayRef<::mlir::Type> getResultTypes() { return getFunctionType().getResults(); }
    ::mlir::Region *getCallableRegion() { return &getBody(); }

    ::mlir::Block::BlockArgListType getTensorArguments();
    ::mlir::Block::BlockArgListType getScalarArguments();
    /// The values that the kernel returns.
    ::mlir::OperandRange getReturned();
  }];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def Flow_ReturnOp : Flow_Op<"return", [
    Pure, Terminator, ReturnLike, ParentOneOf<["KernelOp", "RegionOp"]>]> {
  let summary = "Gives the results of a kernel or region";
  let arguments = (ins Variadic<AnyRankedTensor>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
  let hasVerifier = 1;
}

def Flow_DispatchOp : Flow_Op<"dispatch", [
    Pure, AttrSizedOperandSegments, DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel";
  let description = [{
    The kernel is bound to the tensors, then to the results. Two optional lists hold, for each
    result, the position of a tensor or -1:

    - `updates`: the kernel writes only part of the result, which must start as that tensor.
    - `reuses`: the kernel reads that tensor only where it then writes the result, so the two may
      share memory.

    ```mlir
    %y = flow.dispatch @relu(%x)[%n] {reuses = array<i64: 0>}
        : (tensor<?xf32>)[index] -> tensor<?xf32>{%n}
    ```
  }];
  let arguments = (ins
    FlatSymbolRefAttr:$kernel,
    Variadic<AnyRankedTensor>:$tensors,
    Variadic<Flow_Scalar>:$scalars,
    Variadic<Index>:$result_dims,
    OptionalAttr<DenseI64ArrayAttr>:$updates,
    OptionalAttr<DenseI64ArrayAttr>:$reuses,
    OptionalAttr<FlatSymbolRefAttr>:$affinity
  );
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $kernel `(` $tensors `)` (`` `[` $scalars^ `]`)? (`on` $affinity^)? attr-dict
    `:` custom<TypeList>(type($tensors)) (`` `[` type($scalars)^ `]`)?
    `->` custom<ShapedTypes>(type($results), $result_dims)
  }];
  let extraClassDeclaration = [{
    /// The position among the tensors of the one that `result` updates or may reuse, or -1.
    int64_t getUpdated(unsigned result) { return getUpdates() ? (*getUpdates())[result] : -1; }
    int64_t getReused(unsigned result) { return getReuses() ? (*getReuses())[result] : -1; }
  }];
  let hasVerifier = 1;
}
