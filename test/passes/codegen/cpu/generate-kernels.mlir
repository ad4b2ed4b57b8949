// DEFINE: %{generate} = ingot-opt --pass-pipeline='builtin.module(ingot-hal-materialize-executables,hal.executable(hal.variant(ingot-codegen-generate-cpu-kernels)))'
// RUN: split-file %s %t
// RUN: ingot-compile --target=x86-64-v3 --compile-to=stream %t/elementwise.mlir -o - | %{generate} | FileCheck %s --check-prefix=ELEMENTWISE
// RUN: ingot-compile --target=x86-64-v3 --compile-to=stream %t/softmax.mlir -o - | %{generate} | FileCheck %s --check-prefix=SOFTMAX
// RUN: ingot-compile --target=x86-64-v3 --compile-to=stream %t/matmul.mlir -o - | %{generate} | FileCheck %s --check-prefix=MATMUL
// RUN: ingot-compile --target=vmvx --compile-to=stream %t/matmul.mlir -o - | %{generate} | FileCheck %s --check-prefix=VMVX

// Both dimensions run through the lanes as one, and the tail is masked.
// ELEMENTWISE-NOT: vector.gather
// ELEMENTWISE: vector.load {{.+}} vector<16xf32>
// ELEMENTWISE: vector.maskedstore
//--- elementwise.mlir
func.func @main(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %y = arith.negf %x : tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// The exponentials are kept in the result between passes, not computed twice.
// SOFTMAX: vector.reduction <maxnumf>
// SOFTMAX: math.exp
// SOFTMAX: vector.reduction <add>
// SOFTMAX-NOT: math.exp
//--- softmax.mlir
func.func @main(%x: tensor<?x256xf32>) -> tensor<?x256xf32> {
  %p = nn.softmax %x axis 1 : tensor<?x256xf32>
  return %p : tensor<?x256xf32>
}

// A guarded matrix-vector kernel comes before the general one, which has a 6x16 tile.
// MATMUL: func.func private @product_16xf32
// MATMUL: scf.for {{.+}} -> ({{(vector<8xf32>, ){11}vector<8xf32>}})
// MATMUL: hal.export "main_0_matmul_one_row" of "main_0_matmul"
// MATMUL: %[[GUARD:.+]] = arith.cmpi
// MATMUL: hal.launch if %[[GUARD]]
// MATMUL: hal.export "main_0_matmul" of "main_0_matmul"
// MATMUL: hal.launch if %true
// MATMUL: call @product_16xf32
// VMVX: call @vmvx.matmul
//--- matmul.mlir
func.func @main(%a: tensor<?x64xf32>, %b: tensor<64x64xf32>, %c: tensor<?x64xf32>) -> tensor<?x64xf32> {
  %d = linalg.matmul ins(%a, %b : tensor<?x64xf32>, tensor<64x64xf32>) outs(%c : tensor<?x64xf32>) -> tensor<?x64xf32>
  return %d : tensor<?x64xf32>
}
