def HAL_DeviceOp : HAL_Op<"device", [Symbol, HasParent<"::mlir::ModuleOp">]> {
  let summary = "A device that the module needs";
  let description = [{
    The runtime uses the first of the targets that it can run. A module's first device is its
    default. `ordinal` asks for one of the machine's GPUs by number.

    ```mlir
    hal.device @cpu targets [#avx512, #avx2, #vmvx]
    ```
  }];
  let arguments = (ins
    SymbolNameAttr:$sym_name,
    ConfinedAttr<TypedArrayAttrBase<HAL_TargetAttr, "targets">, [ArrayMinCount<1>]>:$targets,
    OptionalAttr<ConfinedAttr<I32Attr, [IntNonNegative]>>:$ordinal
  );
  let assemblyFormat = "$sym_name `targets` $targets attr-dict";
}

def HAL_ExecutableOp : HAL_Op<"executable", [
    Symbol, SymbolTable, IsolatedFromAbove, NoTerminator, SingleBlock, NoRegionArguments,
    HasParent<"::mlir::ModuleOp">]> {
  let summary = "All the kernels of devices with the same targets, in one variant for each target";
  let arguments = (ins SymbolNameAttr:$sym_name,
                       ConfinedAttr<FlatSymbolRefArrayAttr, [ArrayMinCount<1>]>:$devices);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$sym_name `for` custom<Devices>($devices) attr-dict-with-keyword $region";
  let extraClassDeclaration = [{
    bool serves(DeviceOp device);
  }];
}

def HAL_VariantOp : HAL_Op<"variant", [
    Symbol, SymbolTable, IsolatedFromAbove, NoTerminator, SingleBlock, NoRegionArguments,
    HasParent<"ExecutableOp">]> {
  let summary = "An executable's kernels for one target";
  let description = [{
    Starts with `flow.kernel` ops. Code generation replaces those with exports and functions, and
    the back end then replaces the functions with `binary`, whose kind `format` names.
  }];
  let arguments = (ins
    SymbolNameAttr:$sym_name,
    HAL_TargetAttr:$target,
    OptionalAttr<StrAttr>:$format,
    OptionalAttr<StrAttr>:$binary
  );
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$sym_name `target` qualified($target) attr-dict-with-keyword $region";
}

def HAL_ExportOp : HAL_Op<"export", [IsolatedFromAbove, HasParent<"VariantOp">]> {
  let summary = "An entry point of a variant: one specialisation of a kernel";
  let description = [{
    `name` is the function, and later the symbol in the binary. The `launch` region maps a dispatch's
    scalars to a guard and the launch geometry. Of the exports of one kernel the host takes the first
    whose guard holds; the last one's always does. An export's ordinal is its position among the
    variant's exports.
  }];
  let arguments = (ins
    StrAttr:$name,
    StrAttr:$kernel,
    I64Attr:$bindings,
    OptionalAttr<StrArrayAttr>:$sources,
    OptionalAttr<DenseI64ArrayAttr>:$workgroup_size,
    OptionalAttr<DenseI64ArrayAttr>:$max_workgroup_count,
    OptionalAttr<I64Attr>:$workgroup_memory_bytes
  );
  let regions = (region SizedRegion<1>:$launch);
  let assemblyFormat = [{
    $name `of` $kernel `bindings` $bindings attr-dict-with-keyword `launch` $launch
  }];
}

def HAL_LaunchOp : HAL_Op<"launch", [Pure, Terminator, HasParent<"ExportOp">]> {
  let summary = "Gives an export's guard, workgroup counts and scratch bytes for each worker";
  let arguments = (ins I1:$guard, Index:$x, Index:$y, Index:$z, Index:$scratch_bytes);
  let assemblyFormat = [{
    `if` $guard `count` `(` $x `,` $y `,` $z `)` `scratch` $scratch_bytes attr-dict
  }];
}
