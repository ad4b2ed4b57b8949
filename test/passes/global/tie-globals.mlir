// RUN: ingot-opt %s --ingot-global-tie-globals | FileCheck %s

// CHECK: util.global private mutable @sum.extent0 : index
// CHECK: util.global private mutable @sum {{.*}} : tensor<?xf32>
util.global private mutable @sum {ingot.dims = ["batch"]} : tensor<?xf32>

// CHECK:      util.initializer
// CHECK:        flow.tensor.constant dense<{{.*}}> : tensor<0xf32>
// CHECK:        util.global.store %{{.+}}, @sum :
// CHECK-NEXT:   util.global.store %{{.+}}, @sum.extent0

// CHECK-LABEL: @add
// CHECK:      %[[BATCH:.+]] = tensor.dim %arg0
// CHECK:      %[[HELD:.+]] = util.global.load @sum.extent0
// CHECK:      util.check %{{.+}}, "state 'sum' has extent {0} in dimension 'batch', {{.*}}"(%[[HELD]], %[[BATCH]])
// CHECK:      scf.if
// CHECK:        tensor.empty(%[[BATCH]])
// CHECK:      %[[BARE:.+]] = util.global.load @sum :
// CHECK-NEXT: flow.tensor.reshape %[[BARE]] : tensor<?xf32> -> tensor<?xf32>{%[[BATCH]]}
// CHECK:      util.global.store %{{.+}}, @sum.extent0
// CHECK:      %[[LATER:.+]] = util.global.load @sum.extent0
// CHECK:      flow.tensor.reshape {{.*}}{%[[LATER]]}
func.func @add(%x: tensor<?xf32> {ingot.dims = ["batch"]}) -> tensor<?xf32> {
  %old = util.global.load @sum : tensor<?xf32>
  %new = arith.addf %old, %x : tensor<?xf32>
  util.global.store %new, @sum : tensor<?xf32>
  %again = util.global.load @sum : tensor<?xf32>
  return %again : tensor<?xf32>
}
