// RUN: ingot-opt --ingot-input-wrap-scalars %s | FileCheck %s

// CHECK: util.global private mutable @total = dense<2.000000e+00> : tensor<f32>
util.global private mutable @total = 2.0 : f32

// CHECK: func.func @main(%[[N:.+]]: tensor<i64>) -> (tensor<i64>, tensor<f32>)
// CHECK:   %[[WIDE:.+]] = tensor.extract %[[N]][]
// CHECK:   arith.index_cast %[[WIDE]] : i64 to index
// CHECK:   util.global.load @total : tensor<f32>
// CHECK:   tensor.from_elements %{{.+}} : tensor<i64>
func.func @main(%n: index) -> (index, f32) {
  %total = util.global.load @total : f32
  return %n, %total : index, f32
}
