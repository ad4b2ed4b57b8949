// RUN: ingot-opt %s --split-input-file --verify-diagnostics --ingot-stream-promote-globals | FileCheck %s

// CHECK-NOT: @temporary
util.global private @temporary : tensor<i32>
util.global private @weights : tensor<i32>
util.global private mutable @state : tensor<i32>

// CHECK: util.initializer
// CHECK-DAG: %[[ZERO:.+]] = flow.tensor.constant dense<0>
// CHECK-DAG: %[[FIVE:.+]] = flow.tensor.constant dense<5>
// CHECK-NEXT: util.global.store %[[FIVE]], @weights
// CHECK-NEXT: util.global.store %[[ZERO]], @state
util.initializer {
  %0 = flow.tensor.constant dense<5> : tensor<i32> -> tensor<i32>
  util.global.store %0, @temporary : tensor<i32>
  %1 = util.global.load @temporary : tensor<i32>
  util.global.store %1, @weights : tensor<i32>
  util.return
}

// CHECK-LABEL: @store_in_branch
// CHECK-NEXT: %[[OLD:.+]] = util.global.load @state
// CHECK-NEXT: %[[NEW:.+]] = scf.if
// CHECK-NEXT:   %[[WEIGHTS:.+]] = util.global.load @weights
// CHECK-NEXT:   scf.yield %[[WEIGHTS]]
// CHECK-NEXT: } else {
// CHECK-NEXT:   scf.yield %[[OLD]]
// CHECK:      util.global.store %[[NEW]], @state
// CHECK-NEXT: return %[[OLD]], %[[NEW]]
func.func @store_in_branch(%reset: i1) -> (tensor<i32>, tensor<i32>) {
  %old = util.global.load @state : tensor<i32>
  scf.if %reset {
    %0 = util.global.load @weights : tensor<i32>
    util.global.store %0, @state : tensor<i32>
  }
  %new = util.global.load @state : tensor<i32>
  return %old, %new : tensor<i32>, tensor<i32>
}

// -----

// expected-error @+1 {{global @unset may be read before it is set; give it a value}}
util.global private @unset : tensor<?xf32>
func.func @read() -> tensor<?xf32> {
  %0 = util.global.load @unset : tensor<?xf32>
  return %0 : tensor<?xf32>
}
