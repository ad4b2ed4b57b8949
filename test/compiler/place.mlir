// DEFINE: %{compile} = ingot-compile %s --target=wide=x86-64-v4 --target=narrow=x86-64-v3

// Each weight is packed for the device that multiplies by it, and nothing fuses across the two.
// RUN: %{compile} '--place=/head/*=narrow' --compile-to=flow | FileCheck %s
// CHECK: util.global private @[[FIRST:.+]] on @wide : {{.+}} #flow.packed
// CHECK: util.global private @[[SECOND:.+]] on @narrow : {{.+}} #flow.packed
// CHECK: func.func @main
// CHECK-NEXT: util.global.load @[[FIRST]]
// CHECK-NEXT: %[[BODY:.+]] = flow.dispatch {{.+}} on @wide
// CHECK-NEXT: %[[MOVED:.+]] = flow.tensor.transfer %[[BODY]] {{.+}} to @narrow
// CHECK-NEXT: util.global.load @[[SECOND]]
// CHECK-NEXT: flow.dispatch @{{.+}}(%[[MOVED]], {{.+}} on @narrow
// CHECK-NEXT: return

// A rule outlives a stop before placement.
// RUN: %{compile} '--place=/head/*=narrow' --compile-to=input -o %t.mlir
// RUN: ingot-compile %t.mlir --compile-to=flow | FileCheck %s

// RUN: %exits 1 %{compile} '--place=/tail/*=narrow' -o %t.ingot > %t
// REFUSED: error: --place=/tail/*=narrow matches no node that computes a tensor; the first are '/body/MatMul', '/head/MatMul'
// RUN: %exits 2 %{compile} '--place=/head/*=gpu' -o %t.ingot >> %t
// REFUSED-NEXT: error: --place=/head/*=gpu: device 'gpu' is not declared; add --target=gpu=TARGET, or name one of: wide, narrow
// RUN: %exits 2 %{compile} --place=narrow -o %t.ingot >> %t
// REFUSED-NEXT: expected nodes and a device
// RUN: %exits 2 %{compile} '--place=[a=narrow' -o %t.ingot >> %t
// REFUSED-NEXT: error: --place=[a=narrow: invalid glob pattern, unmatched '['
// RUN: %exits 2 %{compile} '--place=*=narrow' --compile-from=input -o %t.ingot >> %t
// REFUSED-NEXT: --place cannot go with --compile-from
// RUN: FileCheck %s --check-prefix=REFUSED < %t

!t = tensor<128x128xf32>
func.func @main(%x: !t) -> !t {
  %w = arith.constant dense<0.5> : !t
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !t
  %start = linalg.fill ins(%zero : f32) outs(%empty : !t) -> !t
  %body = linalg.matmul ins(%x, %w : !t, !t) outs(%start : !t) -> !t loc("/body/MatMul")
  %head = linalg.matmul ins(%body, %w : !t, !t) outs(%start : !t) -> !t loc("/head/MatMul")
  return %head : !t
}
