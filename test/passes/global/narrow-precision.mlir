// RUN: ingot-opt --ingot-input-pipeline --ingot-global-narrow-precision %s | FileCheck %s

// CHECK-NOT: ingot.precision
module attributes {ingot.precision = f16} {
  // The weight is only marked. The input is rounded before it is padded, and the sum stays f32.
  // CHECK: %[[W:.+]] = arith.constant #util.rounded<dense_resource<w> : tensor<8x4xf32>> : tensor<8x4xf16>
  // CHECK: linalg.generic {{.+}} ins(%[[X:.+]], %[[W]] : tensor<4x8xf16>, tensor<8x4xf16>) outs(%{{.+}} : tensor<4x4xf32>)
  // CHECK-COUNT-2: arith.extf %{{.+}} : f16 to f32
  // CHECK-NEXT: arith.mulf %{{.+}} : f32
  func.func @main(%x: tensor<4x7xf32>, %start: tensor<4x4xf32>) -> tensor<4x4xf32> {
    %zero = arith.constant 0.0 : f32
    %w = arith.constant dense_resource<w> : tensor<8x4xf32>
    %padded = tensor.pad %x low[0, 0] high[0, 1] {
    ^bb0(%i: index, %j: index):
      tensor.yield %zero : f32
    } : tensor<4x7xf32> to tensor<4x8xf32>
    %y = linalg.matmul ins(%padded, %w : tensor<4x8xf32>, tensor<8x4xf32>) outs(%start : tensor<4x4xf32>) -> tensor<4x4xf32>
    return %y : tensor<4x4xf32>
  }
}

{-# dialect_resources: {builtin: {w: "0x040000000000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F0000803F"}} #-}
