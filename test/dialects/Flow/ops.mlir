// RUN: ingot-opt --split-input-file --verify-diagnostics %s | ingot-opt --split-input-file | FileCheck %s

// CHECK: flow.kernel @double(%{{.+}}: tensor<?xf32>, %{{.+}}: index) -> tensor<?xf32>
flow.kernel @double(%x: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %y = arith.addf %x, %x : tensor<?xf32>
  flow.return %y : tensor<?xf32>
}
func.func @ops(%n: index) -> f32 {
  // CHECK: flow.tensor.empty : tensor<?xf32>{%[[N:.+]]}
  %x = flow.tensor.empty : tensor<?xf32>{%n}
  // CHECK: flow.dispatch @double(%{{.+}})[%[[N]]] {reuses = array<i64: 0>} : (tensor<?xf32>)[index] -> tensor<?xf32>{%[[N]]}
  %y = flow.dispatch @double(%x)[%n] {reuses = array<i64: 0>} : (tensor<?xf32>)[index] -> tensor<?xf32>{%n}
  // CHECK: flow.region -> tensor<?xf32>{%[[N]]} {
  %z = flow.region -> tensor<?xf32>{%n} {
    flow.return %y : tensor<?xf32>
  }
  // CHECK: flow.tensor.load %{{.+}}[%[[N]]] : tensor<?xf32>
  %element = flow.tensor.load %z[%n] : tensor<?xf32>
  return %element : f32
}

// -----

flow.kernel @copy(%x: tensor<4xf32>) -> tensor<4xf32> { // expected-note {{the kernel is here}}
  flow.return %x : tensor<4xf32>
}
func.func @mismatch(%x: tensor<5xf32>) {
  // expected-error @+1 {{but the kernel has '(tensor<4xf32>) -> tensor<4xf32>'}}
  %y = flow.dispatch @copy(%x) : (tensor<5xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @ties(%x: tensor<4xf32>) {
  // expected-error @+1 {{updates tensor 1, but has only 1}}
  %y = flow.dispatch @copy(%x) {updates = array<i64: 1>} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

// expected-error @+1 {{must take its tensors before its scalars}}
flow.kernel @order(%n: index, %x: tensor<4xf32>) -> tensor<4xf32> {
  flow.return %x : tensor<4xf32>
}

// -----

func.func @size() {
  // expected-error @+1 {{holds 8 bytes, but 'tensor<4xf32>' takes 16}}
  %c = flow.tensor.constant dense<1.0> : tensor<2xf32> -> tensor<4xf32>
  return
}

// -----

flow.kernel @fill(%value: f32) -> tensor<4xf32> {
  %y = tensor.splat %value : tensor<4xf32>
  flow.return %y : tensor<4xf32>
}
func.func @no_tensors(%value: f32) {
  // CHECK: flow.dispatch @fill()[%{{.+}}] : ()[f32] -> tensor<4xf32>
  %y = flow.dispatch @fill()[%value] : ()[f32] -> tensor<4xf32>
  return
}
