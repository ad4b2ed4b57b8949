// RUN: ingot-opt --ingot-input-pipeline --ingot-global-propagate-layouts %s | FileCheck %s

// Channels go last at the convolution, and stay there until the result needs them back.
// CHECK: "reduction"{{.+}} outs(%{{.+}} : tensor<1x6x6x16xf32>)
// CHECK: outs(%{{.+}} : tensor<1x6x6x16xf32>)
// CHECK: math.absf
// CHECK: tensor.pad %{{.+}} low[0, 1, 1, 0] high[0, 1, 1, 0]
// CHECK: ins(%{{.+}} : tensor<1x8x8x16xf32>) outs(%{{.+}} : tensor<1x16x8x8xf32>)
// CHECK-NOT: linalg.generic
// CHECK: return
func.func @convolution(%x: tensor<1x3x8x8xf32>, %w: tensor<16x3x3x3xf32>) -> tensor<1x16x8x8xf32> {
  %zero = arith.constant 0.0 : f32
  %zeros = arith.constant dense<0.0> : tensor<1x16x6x6xf32>
  %y = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<1x3x8x8xf32>, tensor<16x3x3x3xf32>)
      outs(%zeros : tensor<1x16x6x6xf32>) -> tensor<1x16x6x6xf32>
  %z = math.absf %y : tensor<1x16x6x6xf32>
  %padded = tensor.pad %z low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%n: index, %c: index, %i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<1x16x6x6xf32> to tensor<1x16x8x8xf32>
  return %padded : tensor<1x16x8x8xf32>
}

// The sum runs over a split of its axis, on the tensor as it is stored.
// CHECK-LABEL: @grouped
// CHECK: nn.reshape %{{.+}} : tensor<5x3x8xf32> -> tensor<5x3x2x4xf32>
// CHECK: ins(%{{.+}} : tensor<5x3x2x4xf32>) outs(%{{.+}} : tensor<2xf32>)
func.func @grouped(%x: tensor<5x3x8xf32>, %start: tensor<2xf32>) -> tensor<2xf32> {
  %empty = tensor.empty() : tensor<8x5x3xf32>
  %t = linalg.transpose ins(%x : tensor<5x3x8xf32>) outs(%empty : tensor<8x5x3xf32>) permutation = [2, 0, 1]
  %groups = nn.reshape %t : tensor<8x5x3xf32> -> tensor<2x60xf32>
  %sum = linalg.reduce { arith.addf } ins(%groups : tensor<2x60xf32>) outs(%start : tensor<2xf32>) dimensions = [1]
  return %sum : tensor<2xf32>
}
