// RUN: ingot-opt --ingot-input-pipeline %s | FileCheck %s

// CHECK: "reduction"{{.+}} outs(%{{.+}} : tensor<2x4xf32>)
// CHECK: arith.mulf {{.+}} : f32
// CHECK: arith.addf {{.+}} : f32
// CHECK: arith.truncf {{.+}} : f32 to f16
func.func @matmul(%a: tensor<2x3xf16>, %b: tensor<3x4xf16>, %c: tensor<2x4xf16>) -> tensor<2x4xf16> {
  %d = linalg.matmul ins(%a, %b : tensor<2x3xf16>, tensor<3x4xf16>) outs(%c : tensor<2x4xf16>) -> tensor<2x4xf16>
  return %d : tensor<2x4xf16>
}

// CHECK-LABEL: @two_sums
// CHECK: arith.subf {{.+}} : f32
// CHECK: arith.addf {{.+}} : f32
func.func @two_sums(%x: tensor<4096xf16>, %zero: tensor<f16>) -> (tensor<f16>, tensor<f16>) {
  %r:2 = linalg.reduce ins(%x, %x : tensor<4096xf16>, tensor<4096xf16>) outs(%zero, %zero : tensor<f16>, tensor<f16>) dimensions = [0]
    (%a: f16, %b: f16, %down: f16, %up: f16) {
      %less = arith.subf %down, %a : f16
      %more = arith.addf %up, %b : f16
      linalg.yield %less, %more : f16, f16
    }
  return %r#0, %r#1 : tensor<f16>, tensor<f16>
}
