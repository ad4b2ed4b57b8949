// RUN: ingot-opt --ingot-input-pipeline --ingot-global-pipeline --ingot-flow-form-regions --ingot-flow-outline-kernels %s | FileCheck %s

// The kernel gets the two extents, and computes their product for itself.
// CHECK: flow.kernel @[[KERNEL:.+]](%{{.+}}: tensor<?x?xf32>, %{{.+}}: index {flow.nonnegative}, %{{.+}}: index {flow.nonnegative})
// CHECK-SAME: sources = ["negate"]
// CHECK: arith.muli
// CHECK: func.func @leaves
// CHECK: flow.dispatch @[[KERNEL]]
func.func @leaves(%x: tensor<?x?xf32>) -> tensor<?xf32> {
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %y = arith.negf %flat : tensor<?xf32> loc("negate")
  return %y : tensor<?xf32>
}

// Only the operand that is not also read elsewhere may be overwritten.
// CHECK-LABEL: func.func @reuse
// CHECK: flow.dispatch {{.+}} {reuses = array<i64: 1>}
func.func @reuse(%x: tensor<4x4xf32>, %y: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %row = tensor.extract_slice %x[0, 0] [1, 4] [1, 1] : tensor<4x4xf32> to tensor<4xf32>
  %t = linalg.broadcast ins(%row : tensor<4xf32>) outs(%x : tensor<4x4xf32>) dimensions = [0]
  %s = arith.addf %x, %t : tensor<4x4xf32>
  %r = arith.mulf %s, %y : tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// A tensor that is read and updated is passed twice.
// CHECK-LABEL: func.func @update
// CHECK: flow.dispatch @{{.+}}(%[[X:.+]], %[[X]]) {updates = array<i64: 1>}
func.func @update(%x: tensor<8xf32>) -> tensor<8xf32> {
  %head = tensor.extract_slice %x[0] [7] [1] : tensor<8xf32> to tensor<7xf32>
  %y = tensor.insert_slice %head into %x[1] [7] [1] : tensor<7xf32> into tensor<8xf32>
  return %y : tensor<8xf32>
}
