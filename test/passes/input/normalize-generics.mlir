// RUN: ingot-opt --ingot-input-pipeline --split-input-file --verify-diagnostics %s | FileCheck %s

#id = affine_map<(i) -> (i)>
// Each result gets its own op, and a destination that is read becomes an input.
// CHECK-LABEL: @parallel(
// CHECK-SAME: %[[X:.+]]: tensor<4xf32>, %[[Y:.+]]: tensor<4xf32>)
// CHECK: ins(%[[X]], %[[Y]] : {{.+}}) outs(%[[Y]] : tensor<4xf32>)
// CHECK: arith.addf
// CHECK: outs(%[[X]] : tensor<4xf32>)
// CHECK: arith.negf
func.func @parallel(%x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %r:2 = linalg.generic {indexing_maps = [#id, #id, #id], iterator_types = ["parallel"]}
      ins(%x : tensor<4xf32>) outs(%y, %x : tensor<4xf32>, tensor<4xf32>) {
  ^bb0(%a: f32, %b: f32, %unused: f32):
    %sum = arith.addf %a, %b : f32
    %negated = arith.negf %a : f32
    linalg.yield %sum, %negated : f32, f32
  } -> (tensor<4xf32>, tensor<4xf32>)
  return %r#0, %r#1 : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @scalar_input(
// CHECK: %[[VALUE:.+]] = tensor.extract
// CHECK-NOT: ins(
// CHECK: linalg.yield %[[VALUE]]
func.func @scalar_input(%value: f32, %x: tensor<4xf32>) -> tensor<4xf32> {
  %y = linalg.fill ins(%value : f32) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @diagonal(%x: tensor<4xf32>, %y: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // expected-error @+1 {{must be indexed by a loop of its own}}
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<4xf32>) outs(%y : tensor<4x4xf32>) {
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  } -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}
