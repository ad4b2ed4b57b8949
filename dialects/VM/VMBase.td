#ifndef INGOT_DIALECTS_VM_BASE
#define INGOT_DIALECTS_VM_BASE

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def VM_Dialect : Dialect {
  let name = "vm";
  let cppNamespace = "::ingot::vm";
  let summary = "The runtime's bytecode, in SSA form";
  let description = [{
    Both the host program and `vmvx` kernels end in this dialect. All that is left to do after it
    is to assign registers.

    Values are `i64`, `f32`, `f64`, vectors of up to 64 of those, and references to the runtime's
    objects. Most instructions have no op of their own: `vm.compute` and `vm.exec` name a row of
    `runtime/format/Opcodes.def` and are verified against its signature, so the dialect cannot
    drift from the runtime.
  }];
  let useDefaultTypePrinterParser = 1;
}

class VM_RefType<string name, string typeMnemonic, string what> : TypeDef<VM_Dialect, name> {
  let mnemonic = typeMnemonic;
  let summary = "reference to " # what;
}

def VM_BufferType : VM_RefType<"Buffer", "buffer", "a device's memory">;
def VM_TensorType : VM_RefType<"Tensor", "tensor", "an argument or result of an entry point">;
def VM_CommandBufferType : VM_RefType<"CommandBuffer", "command_buffer", "recorded commands">;
def VM_FenceType : VM_RefType<"Fence", "fence", "a fence">;

def VM_Scalar : AnyTypeOf<[I64, F32, F64]>;
def VM_Strip : Type<CPred<"::ingot::vm::isStrip($_self)">, "vector of 1 to 64 i64, f32 or f64">;
def VM_Number : AnyTypeOf<[VM_Scalar, VM_Strip]>;
def VM_Value
    : AnyTypeOf<[VM_Number, VM_BufferType, VM_TensorType, VM_CommandBufferType, VM_FenceType]>;

#endif
