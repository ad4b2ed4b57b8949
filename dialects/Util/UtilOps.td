#ifndef INGOT_DIALECTS_UTIL_OPS
#define INGOT_DIALECTS_UTIL_OPS

include "dialects/Util/UtilBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Util_GlobalOp : Util_Op<"global", [Symbol, HasParent<"::mlir::ModuleOp">]> {
  let summary = "A value that outlives a call";
  let description = [{
    An immutable global takes its value from `initial_value` or from one store in an initializer,
    and is shared by every context. Each context has its own copy of a mutable one.

    ```mlir
    util.global private @weights : tensor<4xf32>
    util.global private mutable @count = dense<0> : tensor<i32>
    ```
  }];
  let arguments = (ins
    SymbolNameAttr:$sym_name,
    OptionalAttr<StrAttr>:$sym_visibility,
    TypeAttr:$type,
    UnitAttr:$is_mutable,
    OptionalAttr<AnyAttr>:$initial_value,
    OptionalAttr<FlatSymbolRefAttr>:$affinity
  );
  let builders = [
    OpBuilder<(ins "::llvm::StringRef":$name, "::mlir::Type":$type, "bool":$isMutable), [{
      build($_builder, $_state, name, $_builder.getStringAttr("private"), type, isMutable,
            ::mlir::Attribute(), ::mlir::FlatSymbolRefAttr());
    }]>
  ];
  let assemblyFormat = [{
    custom<Visibility>($sym_visibility) (`mutable` $is_mutable^)? $sym_name (`on` $affinity^)?
    attr-dict custom<TypeOrValue>($type, $initial_value)
  }];
}

def Util_GlobalLoadOp : Util_Op<"global.load", [
    MemoryEffects<[MemRead]>, DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Reads a global";
  let arguments = (ins FlatSymbolRefAttr:$global);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$global attr-dict `:` type($result)";
}

def Util_GlobalStoreOp : Util_Op<"global.store", [
    MemoryEffects<[MemWrite]>, DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Replaces the value of a global";
  let arguments = (ins AnyType:$value, FlatSymbolRefAttr:$global);
  let assemblyFormat = "$value `,` $global attr-dict `:` type($value)";
}

def Util_InitializerOp : Util_Op<"initializer", [
    IsolatedFromAbove, NoRegionArguments, HasParent<"::mlir::ModuleOp">]> {
  let summary = "Code that runs once, when the module is loaded";
  let description = [{ Initializers run in the order in which they stand. }];
  let regions = (region MinSizedRegion<1>:$body);
  let assemblyFormat = "attr-dict-with-keyword $body";
}

def Util_ReturnOp : Util_Op<"return", [Pure, Terminator, ReturnLike, HasParent<"InitializerOp">]> {
  let summary = "Ends an initializer";
  let hasCustomAssemblyFormat = 1;
}

def Util_CheckOp : Util_Op<"check"> {
  let summary = "Fails the call unless a condition holds";
  let description = [{
    `{N}` in the message stands for the N-th of `values`. Any other brace is plain text.

    ```mlir
    util.check %same, "'add' joins extents {0} and {1}"(%a, %b)
    ```
  }];
  let arguments = (ins I1:$condition, StrAttr:$message, Variadic<Index>:$values);
  let assemblyFormat = "$condition `,` $message (`(` $values^ `)`)? attr-dict";
  let hasCanonicalizeMethod = 1;
}

def Util_RandomKeyOp : Util_Op<"random_key"> {
  let summary = "The next key for a counter-based random number generator";
  let description = [{
    The context counts the keys that it has given for each `stream`. A key is a hash of that count
    and `seed`. Without `seed`, it is a hash of the count, `stream` and the context's seed.

    ```mlir
    %key = util.random_key stream 7 seed 42
    ```
  }];
  let arguments = (ins I64Attr:$stream, OptionalAttr<I64Attr>:$seed);
  let results = (outs I64:$result);
  let assemblyFormat = "`stream` $stream (`seed` $seed^)? attr-dict";
}

def Util_DotOp : Util_Op<"dot", [Pure, AllTypesMatch<["sum", "result"]>,
                                 AllTypesMatch<["lhs", "rhs"]>]> {
  let summary = "Adds to each lane the products of the narrow numbers in two words";
  let description = [{
    Each lane of `lhs` and `rhs` holds four bytes or two 16-bit numbers, of the stated types. It is
    one instruction, and only kernels for a target that lists it among its `dots` may hold it.

    ```mlir
    %next = util.dot %sum, %a as ui8, %b as si8 : vector<16xi32>, vector<16xi32>
    ```
  }];
  let arguments = (ins
    VectorOfRankAndType<[1], [I32, F32]>:$sum,
    VectorOfRankAndType<[1], [I32]>:$lhs, TypeAttr:$lhs_element,
    VectorOfRankAndType<[1], [I32]>:$rhs, TypeAttr:$rhs_element
  );
  let results = (outs VectorOfRankAndType<[1], [I32, F32]>:$result);
  let assemblyFormat = [{
    $sum `,` $lhs `as` $lhs_element `,` $rhs `as` $rhs_element attr-dict `:` type($sum) `,` type($lhs)
  }];
}

#endif
