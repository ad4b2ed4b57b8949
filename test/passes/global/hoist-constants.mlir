// RUN: ingot-opt --ingot-input-pipeline --ingot-global-hoist-constants --split-input-file %s | FileCheck %s

// CHECK: util.global private @[[GLOBAL:small_.+]] : tensor<4xf32>
// CHECK: func.func @small
// CHECK-NOT: math.exp
// CHECK: util.global.load @[[GLOBAL]]
// CHECK: util.initializer
// CHECK: math.exp
// CHECK: util.global.store %{{.+}}, @[[GLOBAL]]
util.global private @weights = dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
func.func @small(%x: tensor<4xf32>) -> tensor<4xf32> {
  %w = util.global.load @weights : tensor<4xf32>
  %e = math.exp %w : tensor<4xf32>
  %y = arith.addf %x, %e : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @too_large
// CHECK: math.exp
// CHECK-NOT: util.initializer
func.func @too_large(%x: tensor<40000x40000xf32>) -> tensor<40000x40000xf32> {
  %table = tensor.generate {
  ^bb0(%i: index, %j: index):
    %wide = arith.index_cast %i : index to i64
    %real = arith.sitofp %wide : i64 to f32
    %e = math.exp %real : f32
    tensor.yield %e : f32
  } : tensor<40000x40000xf32>
  %y = arith.addf %x, %table : tensor<40000x40000xf32>
  return %y : tensor<40000x40000xf32>
}

// -----

// CHECK-LABEL: func.func @first
// CHECK: util.global.load @[[GLOBAL:first_[a-z_0-9]+]]
// CHECK-NOT: util.global private
// CHECK: func.func @second
// CHECK: util.global.load @[[GLOBAL]]
// CHECK: util.initializer
// CHECK: math.exp
// CHECK-NOT: math.exp
util.global private @weights = dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
func.func @first(%x: tensor<4xf32>) -> tensor<4xf32> {
  %w = util.global.load @weights : tensor<4xf32>
  %e = math.exp %w : tensor<4xf32>
  %y = arith.addf %x, %e : tensor<4xf32>
  return %y : tensor<4xf32>
}
func.func @second(%x: tensor<4xf32>) -> tensor<4xf32> {
  %w = util.global.load @weights : tensor<4xf32>
  %e = math.exp %w : tensor<4xf32>
  %y = arith.mulf %x, %e : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: func.func @turned_bias
// CHECK-NOT: util.global.load
// CHECK: return
func.func @turned_bias(%x: tensor<8x4xf32>) -> tensor<8x4xf32> {
  %bias = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %wide = tensor.empty() : tensor<4x8xf32>
  %tall = tensor.empty() : tensor<8x4xf32>
  %spread = linalg.broadcast ins(%bias : tensor<4xf32>) outs(%wide : tensor<4x8xf32>) dimensions = [1]
  %turned = linalg.transpose ins(%spread : tensor<4x8xf32>) outs(%tall : tensor<8x4xf32>) permutation = [1, 0]
  %y = arith.addf %x, %turned : tensor<8x4xf32>
  return %y : tensor<8x4xf32>
}
