// RUN: rm -rf %t && split-file %s %t
// DEFINE: %{compile} = ingot-compile %t/sine.mlir --target=gpu=gfx942 -o %t/out.ingot

// RUN: llvm-as %t/own/ocml.ll
// RUN: %{compile} --target-option=gpu:bc-dir=%t/own --dump-dir=%t
// RUN: FileCheck %s < %t/gpu-gfx942/main_0_elementwise_plain_i32.ll
// CHECK: store float 9.402000e+03

// RUN: %exits 2 %{compile} --target-option=gpu:bc-dir=%t | FileCheck %s --check-prefix=MISSING
// MISSING: has no ocml.bc; leave the option out to use the device library that is built into the compiler

// RUN: %exits 1 %{compile} --target-option=gpu:bc-dir=%t/text | FileCheck %s --check-prefix=TEXT
// TEXT: error: cannot compile kernel 'main_0_elementwise': cannot use '{{.+}}text/ocml.bc':

// RUN: llvm-as %t/empty/ocml.ll
// RUN: %exits 1 %{compile} --target-option=gpu:bc-dir=%t/empty | FileCheck %s --check-prefix=EMPTY
// EMPTY: empty/ocml.bc': it does not define '__ocml_sin_f32'

// RUN: llvm-as %t/foreign/ocml.ll
// RUN: %exits 1 %{compile} --target-option=gpu:bc-dir=%t/foreign | FileCheck %s --check-prefix=FOREIGN
// FOREIGN: foreign/ocml.bc': it is for 'x86_64-unknown-linux-gnu'

//--- sine.mlir
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %y = math.sin %x : tensor<f32>
  return %y : tensor<f32>
}

//--- own/ocml.ll
target triple = "amdgcn-amd-amdhsa"
@__oclc_ISA_version = external addrspace(4) constant i32
define float @__ocml_sin_f32(float %x) {
  %version = load i32, ptr addrspace(4) @__oclc_ISA_version
  %y = sitofp i32 %version to float
  ret float %y
}

//--- empty/ocml.ll
target triple = "amdgcn-amd-amdhsa"

//--- foreign/ocml.ll
target triple = "x86_64-unknown-linux-gnu"

//--- text/ocml.bc
This is not bitcode.
