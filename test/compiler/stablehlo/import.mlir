// What JAX never emits, and the forms that the later phases count on.

// RUN: ingot-compile %s --compile-to=input -o - | FileCheck %s
// RUN: ingot-compile %s -o %t
// RUN: ingot-run %t --function=sort_by_any_comparator --input=5xi32=7,2,9,4,2 \
// RUN:   | FileCheck %s --check-prefix=SORTED
// RUN: ingot-run %t --function=choose --input=i1=0 --input=2x2xf32=1,2,3,4 \
// RUN:   | FileCheck %s --check-prefix=CHOSEN

// A broadcast is in its reader's indexing map, and unsigned types are marked.
// CHECK-LABEL: func.func @broadcast(
// CHECK-SAME:    tensor<3xi8> {{.*}}ingot.unsigned
// CHECK:         linalg.generic {{.*}} ins(%arg0, %arg1 : tensor<3xi8>, tensor<?x3xi8>)
// CHECK:         arith.maxui
// CHECK-NOT:     linalg.generic
// CHECK:         return
func.func @broadcast(%row: tensor<3xui8>, %x: tensor<?x3xui8>) -> tensor<?x3xui8> {
  %rows = "stablehlo.get_dimension_size"(%x) <{dimension = 0}> : (tensor<?x3xui8>) -> tensor<i32>
  %first = "stablehlo.reshape"(%rows) : (tensor<i32>) -> tensor<1xi32>
  %second = "stablehlo.constant"() <{value = dense<3> : tensor<1xi32>}> : () -> tensor<1xi32>
  %shape = "stablehlo.concatenate"(%first, %second) <{dimension = 0}>
      : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %wide = "stablehlo.dynamic_broadcast_in_dim"(%row, %shape) <{broadcast_dimensions = array<i64: 1>}>
      : (tensor<3xui8>, tensor<2xi32>) -> tensor<?x3xui8>
  %y = "stablehlo.maximum"(%wide, %x) : (tensor<?x3xui8>, tensor<?x3xui8>) -> tensor<?x3xui8>
  return %y : tensor<?x3xui8>
}

// The host counts a loop by itself, and the loop carries only what changes.
// CHECK-LABEL: func.func @count(
// CHECK-NOT:     tensor.extract
// CHECK:         scf.for {{.*}} -> (tensor<4xf32>) {
func.func @count(%x: tensor<4xf32>) -> tensor<4xf32> {
  %one = "stablehlo.constant"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
  %end:3 = "stablehlo.while"(%one, %x, %x) ({
  ^bb0(%i: tensor<i32>, %factor: tensor<4xf32>, %power: tensor<4xf32>):
    %limit = "stablehlo.constant"() <{value = dense<9> : tensor<i32>}> : () -> tensor<i32>
    %more = "stablehlo.compare"(%i, %limit) <{comparison_direction = #stablehlo<comparison_direction LT>}>
        : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "stablehlo.return"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%i: tensor<i32>, %factor: tensor<4xf32>, %power: tensor<4xf32>):
    %next = "stablehlo.add"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %product = "stablehlo.multiply"(%power, %factor) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    "stablehlo.return"(%next, %factor, %product) : (tensor<i32>, tensor<4xf32>, tensor<4xf32>) -> ()
  }) : (tensor<i32>, tensor<4xf32>, tensor<4xf32>) -> (tensor<i32>, tensor<4xf32>, tensor<4xf32>)
  return %end#2 : tensor<4xf32>
}

// `a - b > 0` has no key of one element.
// SORTED: 5xi32=9 7 4 2 2
func.func @sort_by_any_comparator(%x: tensor<5xi32>) -> tensor<5xi32> {
  %y = "stablehlo.sort"(%x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %zero = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %gap = "stablehlo.subtract"(%a, %b) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %first = "stablehlo.compare"(%gap, %zero) <{comparison_direction = #stablehlo<comparison_direction GT>}>
        : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "stablehlo.return"(%first) : (tensor<i1>) -> ()
  }) : (tensor<5xi32>) -> tensor<5xi32>
  return %y : tensor<5xi32>
}

// CHOSEN: 1x2x2xf32=7 10 15 22
func.func @choose(%condition: tensor<i1>, %x: tensor<2x2xf32>) -> tensor<1x2x2xf32> {
  %y = "stablehlo.if"(%condition) ({
    "stablehlo.return"(%x) : (tensor<2x2xf32>) -> ()
  }, {
    %square = "stablehlo.dot"(%x, %x) : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    "stablehlo.return"(%square) : (tensor<2x2xf32>) -> ()
  }) : (tensor<i1>) -> tensor<2x2xf32>
  %z = "stablehlo.broadcast"(%y) <{broadcast_sizes = array<i64: 1>}> : (tensor<2x2xf32>) -> tensor<1x2x2xf32>
  return %z : tensor<1x2x2xf32>
}
