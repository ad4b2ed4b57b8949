// RUN: ingot-opt --ingot-input-lower-tensor-ops %s | FileCheck %s

// CHECK-LABEL: @collapse
// CHECK: %[[SIZE:.+]] = arith.muli
// CHECK: nn.reshape %{{.+}} : tensor<?x?xf32> -> tensor<?xf32>{%[[SIZE]]}
func.func @collapse(%x: tensor<?x?xf32>) -> tensor<?xf32> {
  %y = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: @cast_is_checked
// CHECK: util.check %{{.+}}, "tensor.cast meets extent {0}, but its type says {1}"
func.func @cast_is_checked(%x: tensor<?xf32>) -> tensor<4xf32> {
  %y = tensor.cast %x : tensor<?xf32> to tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @slice_keeps_rank
// CHECK: tensor.extract_slice {{.+}} to tensor<1x4xf32>
// CHECK: nn.reshape %{{.+}} : tensor<1x4xf32> -> tensor<4xf32>
func.func @slice_keeps_rank(%x: tensor<3x4xf32>) -> tensor<4xf32> {
  %y = tensor.extract_slice %x[1, 0] [1, 4] [1, 1] : tensor<3x4xf32> to tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @splat_is_not_stored
// CHECK-NOT: dense
// CHECK: linalg.generic
func.func @splat_is_not_stored() -> tensor<40000x40000xf32> {
  %ones = arith.constant dense<1.0> : tensor<40000x40000xf32>
  return %ones : tensor<40000x40000xf32>
}
