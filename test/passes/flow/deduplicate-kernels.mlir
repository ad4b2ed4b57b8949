// RUN: ingot-opt --ingot-input-pipeline --ingot-global-pipeline --ingot-flow-pipeline %s | FileCheck %s

// CHECK: flow.kernel @odd_name_0_elementwise({{.+}}sources = ["first", "second"]
// CHECK: flow.kernel @odd_name_1_elementwise({{.+}}sources = ["other"]
// CHECK-NOT: flow.kernel
// CHECK-COUNT-2: flow.dispatch @odd_name_0_elementwise
// CHECK: flow.dispatch @odd_name_1_elementwise
func.func @"odd/name"(%x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) {
  %a = math.exp %x : tensor<4xf32> loc("first")
  %b = math.exp %y : tensor<4xf32> loc("second")
  %c = math.log %y : tensor<4xf32> loc("other")
  return %a, %b, %c : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
}
