// RUN: ingot-opt %s --split-input-file --verify-diagnostics --ingot-input-import-affinities | FileCheck %s

// CHECK: util.global private @w on @gpu = dense
util.global private @w {stream.affinity = #hal.device.promise<@gpu>} = dense<1.0> : tensor<4xf32>

// CHECK: func.func public @signature(%[[X:.+]]: tensor<?xf32> {ingot.affinity = @cpu}, %{{.+}}: index)
// CHECK-SAME: -> (tensor<?xf32> {ingot.affinity = @gpu})
// CHECK-NEXT: %[[Y:.+]] = flow.tensor.transfer %[[X]] : tensor<?xf32> to @gpu
// CHECK-NEXT: %[[Z:.+]] = flow.tensor.transfer %[[Y]] : tensor<?xf32> to @cpu
// CHECK-NEXT: call @nothing() : () -> ()
// CHECK-NEXT: return %[[Z]]
util.func public @signature(%x: tensor<?xf32> {iree.abi.affinity = #hal.device.promise<@cpu>}, %n: index)
    -> (tensor<?xf32> {iree.abi.affinity = #hal.device.promise<@gpu>}) {
  %y = flow.tensor.transfer %x : tensor<?xf32>{%n} to #hal.device.promise<@gpu>
  %z = flow.tensor.barrier %y : tensor<?xf32>{%n} on #hal.device.promise<@cpu>
  util.call @nothing() : () -> ()
  util.return %z : tensor<?xf32>
}

// CHECK: func.func private @nothing
// CHECK-NEXT: {{^ *}}return
util.func private @nothing() {
  util.return
}

// CHECK: @on_ops(%[[X:.+]]: tensor<4xf32> {ingot.affinity = @cpu})
// CHECK-NEXT: %[[Y:.+]] = flow.tensor.transfer %[[X]] : tensor<4xf32> to @gpu
// CHECK-NEXT: math.exp %[[Y]] : tensor
func.func @on_ops(%x: tensor<4xf32>) -> tensor<4xf32> attributes {stream.affinity = #hal.device.promise<@cpu>} {
  %y = math.exp %x {stream.affinity = #hal.device.promise<@gpu>} : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

// expected-error @+1 {{'stream.affinity' names a device, as in #hal.device.promise<@gpu>, but this is "gpu"}}
util.global private @w {stream.affinity = "gpu"} : tensor<4xf32>

// -----

util.initializer {
  %c = arith.constant 1 : i32
  // expected-error @+1 {{requires zero operands}}
  util.return %c : i32
}
