// RUN: ingot-opt --ingot-global-tie-shapes %s | FileCheck %s

// CHECK-LABEL: @named
// CHECK: %[[N:.+]] = tensor.dim
// CHECK-COUNT-2: flow.tensor.reshape {{.+}}{%[[N]]}
func.func @named(%x: tensor<?xf32> {ingot.dims = ["n"]}, %y: tensor<?xf32> {ingot.dims = ["n"]}) {
  return
}

// CHECK-LABEL: @carried
// CHECK: %[[LOOP:.+]]:2 = scf.for {{.+}} iter_args(%[[X:.+]] = %{{.+}}, %[[N:.+]] = %{{.+}}) -> (tensor<?xf32>, index)
// CHECK:   flow.tensor.reshape %[[X]] {{.+}}{%[[N]]}
// CHECK: flow.tensor.reshape %[[LOOP]]#0 {{.+}}{%[[LOOP]]#1}
func.func @carried(%x: tensor<?xf32>, %one: index, %n: index) -> tensor<?xf32> {
  %r = scf.for %i = %one to %n step %one iter_args(%a = %x) -> tensor<?xf32> {
    %b = tensor.concat dim(0) %a, %a : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    scf.yield %b : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}
