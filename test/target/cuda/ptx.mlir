// RUN: rm -rf %t && split-file %s %t
// DEFINE: %{compile} = ingot-compile -o %t/out.ingot --dump-dir=%t

// One header for all kernels, which call nothing and take a slot for each binding and scalar.
// RUN: %{compile} %t/two.mlir --target=a=a100
// RUN: FileCheck %s --implicit-check-not=.version --implicit-check-not=call --implicit-check-not=griddepcontrol --implicit-check-not=ingot.bitcode < %t/a-sm_80/kernels.ptx
// CHECK: .version 8.0
// CHECK-NEXT: .target sm_80
// CHECK: .entry main_0_{{.+}}_i32(
// CHECK-COUNT-3: .param .u64
// CHECK-NEXT: )
// CHECK-NEXT: .reqntid 256
// CHECK: .entry main_0_

// On Hopper a kernel may be started early, so it waits before it touches memory.
// RUN: %{compile} %t/two.mlir --target=b=h100 --target-option=embed-bitcode=true
// RUN: FileCheck %s --check-prefix=HOPPER < %t/b-sm_90a/kernels.ptx
// HOPPER: .target sm_90a
// HOPPER-NOT: {{ld|st}}.global
// HOPPER: griddepcontrol.wait
// HOPPER: // ingot.bitcode 4243C0DE
//--- two.mlir
func.func @main(%x: tensor<?xf64>) -> tensor<?xf64> {
  %y = math.sin %x : tensor<?xf64>
  return %y : tensor<?xf64>
}

// Workgroup memory is one array, which the launch sizes.
// RUN: %{compile} %t/matmul.mlir --target=c=sm_86
// RUN: FileCheck %s --check-prefix=SHARED --implicit-check-not=.shared{{.}}.align < %t/c-sm_86/kernels.ptx
// RUN: ingot-inspect %t/out.ingot --json | FileCheck %s --check-prefix=BYTES
// SHARED: .extern .shared .align 16 .b8 main_0_matmul{{.+}}_shared[];
// BYTES: "workgroup_memory_bytes": {{[1-9][0-9]+}}
//--- matmul.mlir
!matrix = tensor<512x512xf64>
func.func @main(%a: !matrix, %b: !matrix, %c: !matrix) -> !matrix {
  %y = linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%c : !matrix) -> !matrix
  return %y : !matrix
}
