// RUN: ingot-opt --ingot-input-decompose-linalg --split-input-file --verify-diagnostics %s \
// RUN:   | FileCheck %s

// CHECK-LABEL: func @pack
// CHECK:         tensor.expand_shape {{.*}} into tensor<2x2x6xf32>
// CHECK:         linalg.transpose {{.*}} permutation = [0, 2, 1]
func.func @pack(%x: tensor<4x6xf32>, %into: tensor<2x6x2xf32>) -> tensor<2x6x2xf32> {
  %y = linalg.pack %x inner_dims_pos = [0] inner_tiles = [2] into %into
      : tensor<4x6xf32> -> tensor<2x6x2xf32>
  return %y : tensor<2x6x2xf32>
}

// -----

func.func @dynamic_tile(%x: tensor<?xf32>, %into: tensor<?x?xf32>, %n: index) -> tensor<?x?xf32> {
  // expected-error @+1 {{the inner tiles of this op must have constant sizes}}
  %y = linalg.pack %x inner_dims_pos = [0] inner_tiles = [%n] into %into
      : tensor<?xf32> -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}
