// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: ingot-compile %s --target=cpu=x86-64-v3,vmvx -o whole --dump-dir=dumps

// Stopping after any phase and resuming gives the same module.
// DEFINE: %{phase} =
// DEFINE: %{round-trip} = \
// DEFINE:   ingot-compile %s --target=cpu=x86-64-v3,vmvx --compile-to=%{phase} -o %{phase}.mlir && \
// DEFINE:   ingot-compile %{phase}.mlir --compile-from=%{phase} -o - | cmp - whole
// REDEFINE: %{phase} = input
// RUN: %{round-trip}
// REDEFINE: %{phase} = global
// RUN: %{round-trip}
// REDEFINE: %{phase} = flow
// RUN: %{round-trip}
// REDEFINE: %{phase} = stream
// RUN: %{round-trip}
// REDEFINE: %{phase} = hal
// RUN: %{round-trip}
// REDEFINE: %{phase} = vm
// RUN: %{round-trip}

// The IR knows its phase and its devices, so the flags are optional but must agree.
// RUN: ingot-compile flow.mlir --target=cpu=x86-64-v3,vmvx -o - | cmp - whole
// RUN: %exits 1 ingot-compile flow.mlir --compile-from=stream -o out > log
// CHECK: error: this is the output of the flow phase; use --compile-from=flow
// RUN: %exits 1 ingot-compile flow.mlir --compile-to=input >> log
// CHECK-NEXT: error: this is the output of the flow phase, which comes after input
// RUN: %exits 1 ingot-compile flow.mlir --target=vmvx -o out >> log
// CHECK-NEXT: error: the IR already declares its devices, and --target says otherwise
// RUN: %exits 1 ingot-compile %s --compile-from=flow -o out >> log
// CHECK-NEXT: error: this is not IR that --compile-to wrote
// RUN: sed 's/ingot.phase = "input"/ingot.phase = "stream"/' input.mlir > edited.mlir
// RUN: %exits 1 ingot-compile edited.mlir -o out >> log
// CHECK-NEXT: error: {{.*}}stream
// RUN: FileCheck %s < log

// RUN: find dumps -type f | env LC_ALL=C sort | FileCheck %s --check-prefix=FILES
// FILES:      0-import.mlir
// FILES-NEXT: 1-input.mlir
// FILES-NEXT: 2-global.mlir
// FILES-NEXT: 3-flow.mlir
// FILES-NEXT: 4-stream.mlir
// FILES-NEXT: 5-hal.mlir
// FILES-NEXT: 6-vm.mlir
// FILES-NEXT: cpu-vmvx/
// FILES:      cpu-x86-64-v3/kernels.mlir
// FILES-NEXT: cpu-x86-64-v3/{{.*}}.ll
// FILES-NEXT: cpu-x86-64-v3/{{.*}}.s

// Dumps hold neither weights nor executables.
// RUN: grep -q 0000803F0000004000004040 input.mlir
// RUN: not grep -r -e 0000803F0000004000004040 -e 7FELF dumps

func.func @main(%x: tensor<?x4xf32>) -> tensor<?x6xf32> {
  %weights = arith.constant dense_resource<weights> : tensor<4x6xf32>
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x4xf32>
  %empty = tensor.empty(%rows) : tensor<?x6xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x6xf32>) -> tensor<?x6xf32>
  %product = linalg.matmul ins(%x, %weights : tensor<?x4xf32>, tensor<4x6xf32>)
                           outs(%init : tensor<?x6xf32>) -> tensor<?x6xf32> loc("dense")
  %y = math.tanh %product : tensor<?x6xf32> loc("activation")
  return %y : tensor<?x6xf32>
}

{-#
  dialect_resources: {builtin: {weights: "0x040000000000803F0000004000004040000080400000A0400000C0400000E0400000004100001041000020410000304100004041000050410000604100007041000080410000884100009041000098410000A0410000A8410000B0410000B8410000C041"}}
#-}
