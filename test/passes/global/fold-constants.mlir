// RUN: ingot-opt --ingot-input-pipeline --ingot-global-fold-constants %s | FileCheck %s

// CHECK-LABEL: @reshape
// CHECK: %[[W:.+]] = arith.constant dense_resource<weights> : tensor<1x2xf32>
// CHECK-NEXT: return %[[W]]
func.func @reshape() -> tensor<1x2xf32> {
  %w = arith.constant dense_resource<weights> : tensor<2xf32>
  %r = nn.reshape %w : tensor<2xf32> -> tensor<1x2xf32>
  return %r : tensor<1x2xf32>
}

// CHECK-LABEL: @fill
// CHECK: %[[SIX:.+]] = arith.constant 6.0
// CHECK: arith.mulf %{{.+}}, %[[SIX]]
func.func @fill(%x: tensor<4xf32>) -> tensor<4xf32> {
  %six = arith.constant dense<6.0> : tensor<4xf32>
  %y = arith.mulf %x, %six : tensor<4xf32>
  return %y : tensor<4xf32>
}

{-# dialect_resources: {builtin: {weights: "0x040000000000803F00000040"}} #-}
