// RUN: ingot-opt --ingot-input-convert-tosa %s | FileCheck %s

// CHECK-LABEL: func @reverse
// CHECK-SAME:    tensor<4xi8> {ingot.unsigned}) -> (tensor<4xi8> {ingot.unsigned})
// CHECK-NOT:   tosa
// CHECK:       linalg.generic
// CHECK-NOT:   tosa
func.func @reverse(%x: tensor<4xui8>) -> tensor<4xui8> {
  %y = tosa.reverse %x {axis = 0 : i32} : (tensor<4xui8>) -> tensor<4xui8>
  return %y : tensor<4xui8>
}
