// RUN: ingot-opt --ingot-input-pipeline --ingot-global-separate-factors %s | FileCheck %s

// CHECK-LABEL: @zero_points
// CHECK-COUNT-2: arith.subi
// CHECK: "reduction"{{.+}} : tensor<3x8xi32>, tensor<8x4xi32>)
// CHECK-NEXT: ^bb0
// CHECK-NEXT: arith.muli
func.func @zero_points(%x: tensor<3x8xi8>, %w: tensor<8x4xi8>, %c: tensor<3x4xi32>) -> tensor<3x4xi32> {
  %zero = arith.constant 5 : i32
  %y = linalg.quantized_matmul ins(%x, %w, %zero, %zero : tensor<3x8xi8>, tensor<8x4xi8>, i32, i32)
      outs(%c : tensor<3x4xi32>) -> tensor<3x4xi32>
  return %y : tensor<3x4xi32>
}

// CHECK-LABEL: @only_widened
// CHECK-NEXT: "reduction"{{.+}} : tensor<3x8xi8>, tensor<8x4xi8>)
func.func @only_widened(%x: tensor<3x8xi8>, %w: tensor<8x4xi8>, %c: tensor<3x4xi32>) -> tensor<3x4xi32> {
  %y = linalg.matmul ins(%x, %w : tensor<3x8xi8>, tensor<8x4xi8>) outs(%c : tensor<3x4xi32>) -> tensor<3x4xi32>
  return %y : tensor<3x4xi32>
}
