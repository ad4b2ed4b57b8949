#ifndef INGOT_DIALECTS_VM_OPS
#define INGOT_DIALECTS_VM_OPS

include "dialects/VM/VMBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/FunctionInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class VM_Op<string mnemonic, list<Trait> traits = []> : Op<VM_Dialect, mnemonic, traits>;

def VM_FuncOp : VM_Op<"func", [FunctionOpInterface, IsolatedFromAbove]> {
  let summary = "A function of bytecode";
  let description = [{
    A public function is an entry point of the module, or an export of a `vmvx` executable.
    Initializers run once at load, in the order of their definitions. Parameters are scalars and
    references; results are scalars and tensors.

    An entry point takes its tensors, a fence to wait for and one to signal. `signature` has the
    types of the tensors, and `peak_memory` the bytes that a call needs on each device.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, TypeAttrOf<FunctionType>:$function_type,
                       OptionalAttr<StrAttr>:$sym_visibility,
                       OptionalAttr<DictArrayAttr>:$arg_attrs,
                       OptionalAttr<DictArrayAttr>:$res_attrs, UnitAttr:$initializer,
                       OptionalAttr<TypeAttrOf<FunctionType>>:$signature,
                       OptionalAttr<DictArrayAttr>:$peak_memory);
  let regions = (region MinSizedRegion<1>:$body);
  let builders = [OpBuilder<(ins "::llvm::StringRef":$name, "::mlir::FunctionType":$type), [{
    build($_builder, $_state, name, type, {}, {}, {}, false, {}, {});
  }]>];
  let extraClassDeclaration = [{
    ::llvm::ArrayRef<::mlir::Type> getArgumentTypes() { return getFunctionType().getInputs(); }
    ::llvm::ArrayRef<::mlir::Type> getResultTypes() { return getFunctionType().getResults(); }
    ::mlir::Region *getCallableRegion() { return &getBody(); }
  }];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def VM_GlobalOp : VM_Op<"global", [Symbol]> {
  let summary = "A scalar, buffer or fence that outlives calls";
  let description = [{
    It starts as zero or null. Only initializers write an immutable global, which all contexts then
    share. Each context has its own copy of a mutable one.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name,
                       TypeAttrOf<AnyTypeOf<[VM_Scalar, VM_BufferType, VM_FenceType]>>:$type,
                       UnitAttr:$is_mutable);
  let assemblyFormat = "(`mutable` $is_mutable^)? $sym_name `:` $type attr-dict";
}

def VM_ReturnOp : VM_Op<"return", [Pure, ReturnLike, Terminator, HasParent<"FuncOp">]> {
  let summary = "Ends a function";
  let arguments = (ins Variadic<VM_Value>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
  let hasVerifier = 1;
}

def VM_JumpOp : VM_Op<"jump", [Pure, Terminator, DeclareOpInterfaceMethods<BranchOpInterface>]> {
  let summary = "Continues at a block, setting its arguments";
  let arguments = (ins Variadic<VM_Value>:$values);
  let successors = (successor AnySuccessor:$dest);
  let assemblyFormat = "$dest (`(` $values^ `:` type($values) `)`)? attr-dict";
}

def VM_BranchOp : VM_Op<"branch", [Pure, Terminator]> {
  let summary = "Continues at the first block if the condition is not zero, else at the second";
  let description = [{
    Neither block has arguments or another predecessor. So no edge is critical, and the moves and
    releases that an edge needs always have a block to go in.
  }];
  let arguments = (ins I64:$condition);
  let successors = (successor AnySuccessor:$true_dest, AnySuccessor:$false_dest);
  let assemblyFormat = "$condition `,` $true_dest `,` $false_dest attr-dict";
  let hasVerifier = 1;
}

def VM_ConstantOp : VM_Op<"constant", [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "A number that is in the frame when the function starts";
  let arguments = (ins TypedAttrInterface:$value);
  let results = (outs VM_Number:$result);
  let assemblyFormat = "attr-dict $value";
  let hasVerifier = 1;
}

def VM_SliceOp : VM_Op<"slice", [Pure, SameOperandsAndResultElementType]> {
  let summary = "One lane of a vector, or several that are adjacent";
  let arguments = (ins VM_Strip:$source, ConfinedAttr<I32Attr, [IntNonNegative]>:$offset);
  let results = (outs VM_Number:$result);
  let assemblyFormat = "$source `[` $offset `]` attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
}

def VM_ComputeOp : VM_Op<"compute", [Pure]> {
  let summary = "A pure instruction of the opcode table, on scalars or lane by lane";
  let description = [{
    ```mlir
    %less = vm.compute lt.f32(%a, %b) : (vector<64xf32>, vector<64xf32>) -> vector<64xi64>
    ```
  }];
  let arguments = (ins StrAttr:$mnemonic, Variadic<VM_Number>:$inputs);
  let results = (outs VM_Number:$result);
  let assemblyFormat = [{
    custom<Mnemonic>($mnemonic) `` `(` $inputs `)` attr-dict `:` functional-type($inputs, $result)
  }];
  let hasVerifier = 1;
}

def VM_ExecOp : VM_Op<"exec", [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "An instruction of the opcode table that has an effect";
  let description = [{
    Calls, checks, accesses to globals and memory, and the HAL. The immediates are the integers,
    messages and symbols of the signature, in order.

    ```mlir
    vm.exec check(%same, %rows) ["there are {0} rows"] : (i64, i64) -> ()
    %arena = vm.exec buffer.allocate(%bytes) [@gpu] : (i64) -> !vm.buffer
    ```
  }];
  let arguments = (ins StrAttr:$mnemonic, Variadic<VM_Value>:$inputs,
                       DefaultValuedAttr<ArrayAttr, "{}">:$immediates);
  let results = (outs Variadic<VM_Value>:$outputs);
  let assemblyFormat = [{
    custom<Mnemonic>($mnemonic) `` `(` $inputs `)` ($immediates^)? attr-dict `:`
    functional-type($inputs, $outputs)
  }];
  let hasVerifier = 1;
}

#endif
