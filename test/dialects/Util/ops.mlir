// RUN: ingot-opt --split-input-file --verify-diagnostics %s | ingot-opt --split-input-file | FileCheck %s

// CHECK: util.global private @weights : tensor<4xf32>
util.global private @weights : tensor<4xf32>
// CHECK: util.global private mutable @count = dense<0> : tensor<i32>
util.global private mutable @count = dense<0> : tensor<i32>
// CHECK: util.initializer {
util.initializer {
  %ones = arith.constant dense<1.0> : tensor<4xf32>
  // CHECK: util.global.store %{{.+}}, @weights : tensor<4xf32>
  util.global.store %ones, @weights : tensor<4xf32>
  util.return
}
func.func @use(%ok: i1, %n: index) -> tensor<4xf32> {
  // CHECK: util.check %{{.+}}, "got {0}"(%{{.+}})
  util.check %ok, "got {0}"(%n)
  // CHECK: util.global.load @weights : tensor<4xf32>
  %w = util.global.load @weights : tensor<4xf32>
  return %w : tensor<4xf32>
}

// -----

util.global private @weights : tensor<4xf32>
func.func @write(%x: tensor<4xf32>) {
  // expected-error @+1 {{writes @weights outside an initializer; declare the global mutable}}
  util.global.store %x, @weights : tensor<4xf32>
  return
}

// -----

util.global private @weights : tensor<4xf32>
func.func @read() {
  // expected-error @+1 {{has type 'tensor<5xf32>', but @weights holds 'tensor<4xf32>'}}
  %w = util.global.load @weights : tensor<5xf32>
  return
}
