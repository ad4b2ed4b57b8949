// RUN: ingot-opt --ingot-input-pipeline --ingot-global-place --ingot-global-pack-weights --split-input-file %s | FileCheck %s

// With one target, the packing is part of the constant.
// CHECK: flow.tensor.constant #util.panels<{{.+}} width = 8>
// CHECK-SAME: #flow.packed<batch = [], depth = [0], columns = [1], padded_columns = 8>
hal.device @cpu targets [#hal.target<"narrow", "llvmcpu", {lanes = 8}>]
func.func @folded(%x: tensor<3x1xf32>, %c: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %w = arith.constant dense<[[1.0, 2.0, 3.0, 4.0, 5.0]]> : tensor<1x5xf32>
  %y = linalg.matmul ins(%x, %w : tensor<3x1xf32>, tensor<1x5xf32>) outs(%c : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %y : tensor<3x5xf32>
}

// -----

// With two, it is a copy into room for the wider panels.
// CHECK-LABEL: @deferred
// CHECK-NOT: #util.panels
// CHECK: linalg.generic {{.+}} outs(%{{.+}} : tensor<1x5xf32, #flow.packed<{{.+}} padded_columns = 16>>)
hal.device @cpu targets [#hal.target<"wide", "llvmcpu", {lanes = 16}>, #hal.target<"narrow", "llvmcpu", {lanes = 8}>]
func.func @deferred(%x: tensor<3x1xf32>, %c: tensor<3x5xf32>) -> tensor<3x5xf32> {
  %w = arith.constant dense<[[1.0, 2.0, 3.0, 4.0, 5.0]]> : tensor<1x5xf32>
  %y = linalg.matmul ins(%x, %w : tensor<3x1xf32>, tensor<1x5xf32>) outs(%c : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %y : tensor<3x5xf32>
}

// -----

// Only the device that multiplies counts.
// CHECK-LABEL: @two_devices
// CHECK: flow.tensor.constant #util.panels<{{.+}} width = 16> on @a
// CHECK: flow.tensor.constant #util.panels<{{.+}} width = 8> on @b
hal.device @a targets [#hal.target<"wide", "llvmcpu", {lanes = 16}>]
hal.device @b targets [#hal.target<"narrow", "llvmcpu", {lanes = 8}>]
!y = tensor<3x5xf32>
func.func @two_devices(%x: tensor<3x1xf32>, %c: !y, %d: !y {ingot.affinity = @b}) -> (!y, !y) {
  %w = arith.constant dense<[[1.0, 2.0, 3.0, 4.0, 5.0]]> : tensor<1x5xf32>
  %y = linalg.matmul ins(%x, %w : tensor<3x1xf32>, tensor<1x5xf32>) outs(%c : !y) -> !y
  %z = linalg.matmul ins(%x, %w : tensor<3x1xf32>, tensor<1x5xf32>) outs(%d : !y) -> !y
  return %y, %z : !y, !y
}

// -----

// Bytes are grouped by four where their signs suit the instruction for that, and else by two.
// CHECK-LABEL: @groups
// CHECK: #util.panels<{{.+}} group = 4>{{.+}} depth_group = 4>
// CHECK: #util.panels<{{.+}} group = 2>{{.+}} depth_group = 2>
hal.device @cpu targets [#hal.target<"dots", "llvmcpu", {lanes = 8, dots = "si16.si16,ui8.si8,ui8.ui8"}>]
!y = tensor<3x5xi32>
func.func @groups(%x: tensor<3x1xi8>, %c: !y) -> (!y, !y) {
  %w = arith.constant dense<[[1, 2, 3, 4, 5]]> : tensor<1x5xi8>
  %y = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%x, %w : tensor<3x1xi8>, tensor<1x5xi8>) outs(%c : !y) -> !y
  %z = linalg.matmul ins(%x, %w : tensor<3x1xi8>, tensor<1x5xi8>) outs(%c : !y) -> !y
  return %y, %z : !y, !y
}
