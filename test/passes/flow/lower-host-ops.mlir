// RUN: ingot-opt --ingot-flow-lower-host-ops %s | FileCheck %s

// CHECK: flow.tensor.constant dense<[1, 2]>
// CHECK: flow.tensor.reshape
// CHECK: flow.tensor.load
// CHECK: flow.tensor.empty
func.func @host(%i: index) -> (i32, tensor<?xf32>) {
  %c = arith.constant dense<[1, 2]> : tensor<2xi32>
  %r = nn.reshape %c : tensor<2xi32> -> tensor<1x2xi32>
  %element = tensor.extract %r[%i, %i] : tensor<1x2xi32>
  %empty = tensor.empty(%i) : tensor<?xf32>
  return %element, %empty : i32, tensor<?xf32>
}
