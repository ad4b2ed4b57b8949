// RUN: sed 's/DOTS/si16.si16/' %s | ingot-opt --ingot-input-pipeline --ingot-global-fold-quantization | FileCheck %s --check-prefixes=CHECK,PAIRS
// RUN: sed 's/DOTS/ui8.si8/' %s | ingot-opt --ingot-input-pipeline --ingot-global-fold-quantization | FileCheck %s --check-prefixes=CHECK,BYTES
// RUN: sed 's/DOTS//' %s | ingot-opt --ingot-input-pipeline --ingot-global-fold-quantization | FileCheck %s --check-prefix=FLOATS

// Without dot instructions, floats are quicker.
// FLOATS-NOT: arith.muli

hal.device @cpu targets [#hal.target<"cpu", "llvmcpu", {dots = "DOTS"}>]

func.func private @decode(%codes: tensor<4x4xi8>) -> tensor<4x4xf32> {
  %empty = tensor.empty() : tensor<4x4xf32>
  %zero = arith.constant 3.0 : f32
  %scale = arith.constant 0.5 : f32
  %x = linalg.map ins(%codes : tensor<4x4xi8>) outs(%empty : tensor<4x4xf32>) (%code: i8, %out: f32) {
    %number = arith.sitofp %code : i8 to f32
    %centred = arith.subf %number, %zero : f32
    %scaled = arith.mulf %centred, %scale : f32
    linalg.yield %scaled : f32
  }
  return %x : tensor<4x4xf32>
}

// The zero point leaves the sum, as a multiple of the weight's column sums.
// CHECK-LABEL: @weight
// BYTES: arith.xori
// CHECK: "reduction"{{.+}} : tensor<4x4xi8>, tensor<4x4xi8>)
// PAIRS-NOT: arith.extui
// BYTES: arith.extui
// CHECK: arith.constant dense<[-2, 8, 12, 16]> : tensor<4xi32>
func.func @weight(%codes: tensor<4x4xi8>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %x = call @decode(%codes) : (tensor<4x4xi8>) -> tensor<4x4xf32>
  %w = arith.constant dense<[[1, 2, 3, 4], [1, 2, 3, 4], [1, 2, 3, 4], [-5, 2, 3, 4]]> : tensor<4x4xi8>
  %empty = tensor.empty() : tensor<4x4xf32>
  %real = linalg.map ins(%w : tensor<4x4xi8>) outs(%empty : tensor<4x4xf32>) (%code: i8, %out: f32) {
    %number = arith.sitofp %code : i8 to f32
    linalg.yield %number : f32
  }
  %y = linalg.matmul ins(%x, %real : tensor<4x4xf32>, tensor<4x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// CHECK-LABEL: @two_activations
// CHECK: "reduction"{{.+}} : tensor<4x4xi16>, tensor<4x4xi16>)
func.func @two_activations(%codes: tensor<4x4xi8>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %x = call @decode(%codes) : (tensor<4x4xi8>) -> tensor<4x4xf32>
  %y = linalg.matmul ins(%x, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// CHECK-LABEL: @one_side
// CHECK: "reduction"{{.+}} : tensor<4x4xf32>, tensor<4x4xf32>)
func.func @one_side(%codes: tensor<4x4xi8>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %x = call @decode(%codes) : (tensor<4x4xi8>) -> tensor<4x4xf32>
  %y = linalg.matmul ins(%x, %c : tensor<4x4xf32>, tensor<4x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}
