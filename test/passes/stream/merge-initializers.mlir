// RUN: ingot-opt %s --ingot-stream-merge-initializers | FileCheck %s

// CHECK-NOT: @fixed
// CHECK: util.global private mutable @state : tensor<i32>
util.global private @fixed = dense<7> : tensor<i32>
util.global private mutable @state = dense<1> : tensor<i32>
util.global private @first : index
util.global private @second : index

// CHECK: util.initializer
// CHECK-NEXT: %[[ONE:.+]] = flow.tensor.constant dense<1>
// CHECK-NEXT: util.global.store %[[ONE]], @state
// CHECK: util.global.store %{{.+}}, @first
// CHECK-NOT: util.initializer
// CHECK: util.global.store %{{.+}}, @second
util.initializer {
  %c2 = arith.constant 2 : index
  util.global.store %c2, @first : index
  util.return
}
util.initializer {
  %0 = util.global.load @first : index
  util.global.store %0, @second : index
  util.return
}

// CHECK-LABEL: @read
// CHECK-NEXT: %[[SEVEN:.+]] = flow.tensor.constant dense<7>
// CHECK-NEXT: return %[[SEVEN]]
func.func @read() -> tensor<i32> {
  %0 = util.global.load @fixed : tensor<i32>
  return %0 : tensor<i32>
}
