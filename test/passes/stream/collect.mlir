// RUN: ingot-opt %s --ingot-stream-pipeline | FileCheck %s

#cpu = #hal.target<"vmvx", "vmvx", {}>
hal.device @a targets [#cpu]
hal.device @b targets [#cpu]

// Each device takes its own row of both tensors, straight into its result.
// CHECK-LABEL: @trade_rows
// CHECK-DAG: %[[START:.+]] = arith.constant 0 : index
// CHECK-DAG: %[[ROW:.+]] = arith.constant 12 : index
// CHECK-DAG: %[[X:.+]] = stream.import %arg0
// CHECK-DAG: %[[Y:.+]] = stream.import %arg1
// CHECK: %[[HERE:.+]] = stream.alloc external {{.+}} : !stream.resource<@a>
// CHECK: stream.submit @a
// CHECK-NEXT: stream.command.collect %[[X]], %[[Y]] [%[[START]] for %[[ROW]]] to %[[HERE]]
// CHECK: %[[THERE:.+]] = stream.alloc external {{.+}} : !stream.resource<@b>
// CHECK: stream.submit @b
// CHECK-NEXT: stream.command.collect %[[X]], %[[Y]] [%[[ROW]] for %[[ROW]]] to %[[THERE]]
// CHECK-NOT: stream.submit
func.func @trade_rows(%x: tensor<2x3xf32> {ingot.affinity = @a}, %y: tensor<2x3xf32> {ingot.affinity = @b})
    -> (tensor<2x3xf32> {ingot.affinity = @a}, tensor<2x3xf32> {ingot.affinity = @b}) {
  %0 = flow.tensor.collect %x, %y part 0 to @a : tensor<2x3xf32>
  %1 = flow.tensor.collect %x, %y part 1 to @b : tensor<2x3xf32>
  return %0, %1 : tensor<2x3xf32>, tensor<2x3xf32>
}
