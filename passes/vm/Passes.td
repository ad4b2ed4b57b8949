#ifndef INGOT_PASSES_VM_PASSES
#define INGOT_PASSES_VM_PASSES

include "mlir/Pass/PassBase.td"

def LowerHost : Pass<"ingot-vm-lower-host", "::mlir::ModuleOp"> {
  let summary = "Lowers the host program to the vm dialect";
  let description = [{
    Structured control flow becomes branches, and scalars of every width become the machine's three
    types. Devices, executables and the constant pool stay as they are, for the module writer.
  }];
  let dependentDialects = ["::ingot::vm::VMDialect"];
}

def LowerKernels : Pass<"ingot-vm-lower-kernels", "::ingot::hal::VariantOp"> {
  let summary = "Lowers the CPU kernel functions of a `vmvx` variant to the vm dialect";
  let description = [{
    Vectors become strips, memrefs become pointers, and calls of `@vmvx.matmul` become the
    instruction of that name.
  }];
  let dependentDialects = ["::ingot::vm::VMDialect"];
}

def Verify : Pass<"ingot-vm-verify", "::mlir::ModuleOp"> {
  let summary = "Checks that the module can be written to a file";
}

#endif
