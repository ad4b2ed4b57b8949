// RUN: ingot-opt --ingot-input-pipeline --ingot-global-tie-shapes --ingot-global-check-shapes %s | FileCheck %s

// CHECK-LABEL: @unproved
// CHECK: util.check %{{.+}}, "node 'sum' joins extents {0} and {1}, which must be equal"
// CHECK-NOT: util.check
func.func @unproved(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %z = arith.addf %x, %y : tensor<?xf32> loc("sum")
  %w = arith.mulf %x, %y : tensor<?xf32>
  %r = arith.subf %z, %w : tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK-LABEL: @proved
// CHECK-NOT: util.check
func.func @proved(%x: tensor<?xf32> {ingot.dims = ["n"]}, %y: tensor<?xf32> {ingot.dims = ["n"]}) -> tensor<?xf32> {
  %z = arith.addf %x, %y : tensor<?xf32>
  return %z : tensor<?xf32>
}

// CHECK-LABEL: @slice
// CHECK: util.check %{{.+}} reaches index {0} of a dimension of extent {1}"
func.func @slice(%x: tensor<?xf32>) -> tensor<4xf32> {
  %y = tensor.extract_slice %x[2] [4] [1] : tensor<?xf32> to tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @stated_padding
// CHECK: util.check %{{.+}} pads to extent {0}, but its type says {1}"
func.func @stated_padding(%x: tensor<?xf32>, %fill: f32) -> tensor<64xf32> {
  %y = tensor.pad %x low[1] high[0] {
  ^bb0(%i: index):
    tensor.yield %fill : f32
  } : tensor<?xf32> to tensor<64xf32>
  return %y : tensor<64xf32>
}

// The first and last indices are 0, but those between them reach 7.
// CHECK-LABEL: @remainder
// CHECK: util.check %{{.+}} reaches index {0} of a dimension of extent {1}"(%c7
func.func @remainder(%x: tensor<?xf32>, %y: tensor<9xf32>) -> tensor<9xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i mod 8)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<?xf32>) outs(%y : tensor<9xf32>) {
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  } -> tensor<9xf32>
  return %r : tensor<9xf32>
}

// CHECK-LABEL: @missing_dimension
// CHECK: util.check %{{.+}}, "tensor.dim asks for dimension {0} at rank {1}"
func.func @missing_dimension(%x: tensor<?xf32>, %i: index) -> index {
  %n = tensor.dim %x, %i : tensor<?xf32>
  return %n : index
}
