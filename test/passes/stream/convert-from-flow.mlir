// RUN: ingot-opt %s --ingot-stream-convert-from-flow --cse | FileCheck %s

#cpu = #hal.target<"vmvx", "vmvx", {}>
hal.device @a targets [#cpu]
flow.kernel @k(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  flow.return %x : tensor<2x3xf32>
}

// CHECK-LABEL: @reshape_is_an_alias
// CHECK-SAME: (%[[X:[^:]+]]:
// CHECK-DAG: %[[N:.+]] = tensor.dim %[[X]]
// CHECK-DAG: %[[ROW:.+]] = arith.constant 24 : index
// CHECK: %[[BYTES:.+]] = arith.muli %[[N]], %[[ROW]]
// CHECK: %[[R:.+]] = stream.import %[[X]] size %[[BYTES]]
// CHECK: stream.export %[[R]] dims[%[[N]]] : !stream.resource<@a> -> tensor<?x2x3xf32>
func.func @reshape_is_an_alias(%x: tensor<?x6xf32>) -> tensor<?x2x3xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x6xf32>
  %y = flow.tensor.reshape %x : tensor<?x6xf32> -> tensor<?x2x3xf32>{%n}
  return %y : tensor<?x2x3xf32>
}

// CHECK-LABEL: @load_in_loop
// CHECK: scf.while {{.+}} : (!stream.resource<@a>, index) -> (!stream.resource<@a>, index)
// CHECK: util.check %{{.+}}, "index {0} is outside a dimension of extent {1}"
// CHECK: stream.load %{{.+}} -> f32
// CHECK: stream.dispatch @k
func.func @load_in_loop(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %r:2 = scf.while (%v = %x, %i = %c1) : (tensor<2x3xf32>, index) -> (tensor<2x3xf32>, index) {
    %e = flow.tensor.load %v[%c1, %i] : tensor<2x3xf32>
    %more = arith.cmpf ogt, %e, %zero : f32
    scf.condition(%more) %v, %i : tensor<2x3xf32>, index
  } do {
  ^bb0(%v: tensor<2x3xf32>, %i: index):
    %next = flow.dispatch @k(%v) : (tensor<2x3xf32>) -> tensor<2x3xf32>
    %j = arith.addi %i, %c1 : index
    scf.yield %next, %j : tensor<2x3xf32>, index
  }
  return %r#0 : tensor<2x3xf32>
}
