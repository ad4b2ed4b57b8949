// RUN: ingot-opt --ingot-global-tie-shapes --ingot-global-resolve-shapes %s | FileCheck %s

// CHECK: %[[N:.+]] = tensor.dim
// CHECK-NOT: tensor.concat
// CHECK: %[[TWICE:.+]] = arith.muli %[[N]], %c2
// CHECK: return %[[TWICE]]
func.func @only_the_shape(%x: tensor<?xf32>) -> index {
  %zero = arith.constant 0 : index
  %y = tensor.concat dim(0) %x, %x : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %n = tensor.dim %y, %zero : tensor<?xf32>
  return %n : index
}
