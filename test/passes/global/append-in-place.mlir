// RUN: ingot-opt %s --ingot-global-tie-globals --ingot-global-append-in-place | FileCheck %s

// CHECK: util.global private mutable @log.capacity : index
// CHECK: util.global private mutable @log {ingot.append_axis = 1 : i64}
util.global private mutable @log : tensor<2x?xf32>

// CHECK-LABEL: @append
// CHECK:      %[[LENGTH:.+]] = util.global.load @log.extent1
// CHECK:      %[[CAPACITY:.+]] = util.global.load @log.capacity
// CHECK:      %[[FULL:.+]] = arith.cmpi slt, %[[CAPACITY]]
// CHECK:      %[[ROOM:.+]] = arith.select %[[FULL]]
// CHECK:      %[[ROOMY:.+]] = scf.if %[[FULL]]
// CHECK:        tensor.empty(%[[ROOM]])
// CHECK:      %[[STORAGE:.+]] = flow.tensor.reshape %[[ROOMY]] {{.*}}{%[[ROOM]]}
// CHECK:      %[[ENTRY:.+]] = arith.addf
// CHECK:      %[[NEW:.+]] = tensor.insert_slice %[[ENTRY]] into %[[STORAGE]][0, %[[LENGTH]]] [2, 1]
// CHECK:      %[[VIEW:.+]] = tensor.extract_slice %[[NEW]][0, 0]
// CHECK:      util.global.store %[[ROOM]], @log.capacity
// CHECK-NEXT: util.global.store %[[NEW]], @log :
// CHECK:      return %[[VIEW]]
func.func @append(%x: tensor<2x1xf32>) -> tensor<2x?xf32> {
  %entry = arith.addf %x, %x : tensor<2x1xf32>
  %old = util.global.load @log : tensor<2x?xf32>
  %new = tensor.concat dim(1) %old, %entry : (tensor<2x?xf32>, tensor<2x1xf32>) -> tensor<2x?xf32>
  util.global.store %new, @log : tensor<2x?xf32>
  return %new : tensor<2x?xf32>
}
