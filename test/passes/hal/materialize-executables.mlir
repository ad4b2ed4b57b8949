// RUN: ingot-opt %s --ingot-hal-materialize-executables | FileCheck %s

#native = #hal.target<"x86-64-v3", "llvmcpu", {}>
#portable = #hal.target<"vmvx", "vmvx", {}>
hal.device @a targets [#native, #portable]
hal.device @b targets [#portable]
hal.device @like_b targets [#portable]
hal.device @unlike_b targets [#portable]

// CHECK: hal.executable @a.kernels for @a
// CHECK-NEXT: hal.variant @"x86-64-v3"
// CHECK-NEXT:   flow.kernel @shared
// CHECK-NOT:    flow.kernel
// CHECK:      hal.variant @vmvx
// CHECK-NEXT:   flow.kernel @shared
// CHECK-NOT:    flow.kernel
// CHECK: hal.executable @b.kernels for @b, @like_b {
// CHECK-NEXT: hal.variant @vmvx
// CHECK-NEXT:   flow.kernel @shared
// CHECK:        flow.kernel @only_b
// CHECK-NOT:    flow.kernel
// CHECK: hal.executable @unlike_b.kernels for @unlike_b {
// CHECK-NEXT: hal.variant @vmvx
// CHECK-NEXT:   flow.kernel @apart
// CHECK-NOT: flow.kernel
flow.kernel @shared(%x: tensor<f32>) -> tensor<f32> {
  flow.return %x : tensor<f32>
}
flow.kernel @only_b(%x: tensor<f32>) -> tensor<f32> {
  flow.return %x : tensor<f32>
}
flow.kernel @apart(%x: tensor<f32>) -> tensor<f32> {
  flow.return %x : tensor<f32>
}

func.func @main(%x: !stream.resource<@a>, %y: !stream.resource<@b>,
                %z: !stream.resource<@like_b>, %w: !stream.resource<@unlike_b>) {
  %0 = stream.submit @a {
    stream.command.dispatch @shared(%x) writes(%x) : !stream.resource<@a>
  }
  %1 = stream.submit @b {
    stream.command.dispatch @shared(%y) writes(%y) : !stream.resource<@b>
    stream.command.dispatch @only_b(%y) writes(%y) : !stream.resource<@b>
  }
  %2 = stream.submit @like_b {
    stream.command.dispatch @shared(%z) writes(%z) : !stream.resource<@like_b>
  }
  %3 = stream.submit @unlike_b {
    stream.command.dispatch @apart(%w) writes(%w) : !stream.resource<@unlike_b>
  }
  return
}
