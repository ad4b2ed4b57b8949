// RUN: ingot-opt --ingot-input-pipeline --ingot-global-pipeline --ingot-flow-form-regions %s | FileCheck %s

// An epilogue follows its contraction, through a reshape too.
// CHECK-LABEL: @epilogue
// CHECK: flow.region
// CHECK: "reduction"
// CHECK: nn.reshape
// CHECK: math.tanh
// CHECK-NOT: flow.region
func.func @epilogue(%a: tensor<8x8xf32>, %b: tensor<8x64xf32>, %c: tensor<8x64xf32>) -> tensor<8x2x32xf32> {
  %d = linalg.matmul ins(%a, %b : tensor<8x8xf32>, tensor<8x64xf32>) outs(%c : tensor<8x64xf32>) -> tensor<8x64xf32>
  %heads = nn.reshape %d : tensor<8x64xf32> -> tensor<8x2x32xf32>
  %y = math.tanh %heads : tensor<8x2x32xf32>
  return %y : tensor<8x2x32xf32>
}

// A producer, both reductions and a consumer are one kernel.
// CHECK-LABEL: @row
// CHECK: flow.region
// CHECK-NOT: flow.region
func.func @row(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %squared = arith.mulf %x, %x : tensor<?x?xf32>
  %p = nn.softmax %squared axis 1 : tensor<?x?xf32>
  %y = math.sqrt %p : tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// Reductions along different axes cannot share a row.
// CHECK-LABEL: @two_axes
// CHECK-COUNT-2: flow.region
// CHECK-NOT: flow.region
func.func @two_axes(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %p = nn.softmax %x axis 1 : tensor<8x8xf32>
  %q = nn.softmax %p axis 0 : tensor<8x8xf32>
  return %q : tensor<8x8xf32>
}

// A value that is broadcast is computed once, in its own kernel.
// CHECK-LABEL: @broadcast
// CHECK: flow.region -> tensor<8xf32>
// CHECK: math.exp
// CHECK: flow.region -> tensor<8x8xf32>
// CHECK-NOT: math.exp
func.func @broadcast(%x: tensor<8xf32>, %y: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %e = math.exp %x : tensor<8xf32>
  %wide = linalg.broadcast ins(%e : tensor<8xf32>) outs(%y : tensor<8x8xf32>) dimensions = [0]
  %z = arith.addf %wide, %y : tensor<8x8xf32>
  return %z : tensor<8x8xf32>
}

// A reshape alone needs no kernel.
// CHECK-LABEL: @alias
// CHECK-NOT: flow.region
func.func @alias(%x: tensor<8xf32>) -> tensor<2x4xf32> {
  %y = nn.reshape %x : tensor<8xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// Kernels pass the narrow tensor, and each widens it for itself.
// CHECK-LABEL: @widened
// CHECK: flow.region -> tensor<8x8xf16>
// CHECK-COUNT-2: arith.extf
func.func @widened(%x: tensor<8x8xf32>) -> (tensor<8x8xf32>, tensor<8x8xf32>) {
  %p = nn.softmax %x axis 1 : tensor<8x8xf32>
  %narrow = arith.truncf %p : tensor<8x8xf32> to tensor<8x8xf16>
  %wide = arith.extf %narrow : tensor<8x8xf16> to tensor<8x8xf32>
  %y = linalg.matmul ins(%wide, %x : tensor<8x8xf32>, tensor<8x8xf32>) outs(%x : tensor<8x8xf32>) -> tensor<8x8xf32>
  %z = linalg.matmul ins(%x, %wide : tensor<8x8xf32>, tensor<8x8xf32>) outs(%x : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %y, %z : tensor<8x8xf32>, tensor<8x8xf32>
}
