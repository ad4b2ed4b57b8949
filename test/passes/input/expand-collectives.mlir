// RUN: ingot-opt %s --ingot-input-expand-collectives | FileCheck %s

// Narrow floats are added in f32, in the order of the group.
// CHECK-LABEL: @small_all_reduce
// CHECK: %[[A:.+]] = flow.tensor.transfer %arg0 : tensor<6xf16> to @a
// CHECK: %[[B:.+]] = flow.tensor.transfer %arg1 : tensor<6xf16> to @b
// CHECK: %[[C:.+]] = flow.tensor.transfer %arg2 : tensor<6xf16> to @c
// CHECK: %[[ALL:.+]] = flow.tensor.collect %[[A]], %[[B]], %[[C]] to @a
// CHECK: linalg.generic {{.+}} iterator_types = ["parallel"]} ins(%[[ALL]], %[[ALL]], %[[ALL]] :
// CHECK-NEXT: ^bb0(%[[X:.+]]: f16, %[[Y:.+]]: f16, %[[Z:.+]]: f16, %{{.+}}: f16)
// CHECK-NEXT: %[[WX:.+]] = arith.extf %[[X]]
// CHECK-NEXT: %[[WY:.+]] = arith.extf %[[Y]]
// CHECK-NEXT: %[[XY:.+]] = arith.addf %[[WX]], %[[WY]] : f32
// CHECK-NEXT: %[[WZ:.+]] = arith.extf %[[Z]]
// CHECK-NEXT: %[[XYZ:.+]] = arith.addf %[[XY]], %[[WZ]] : f32
// CHECK-NEXT: arith.truncf %[[XYZ]]
func.func @small_all_reduce(%a: tensor<6xf16>, %b: tensor<6xf16>, %c: tensor<6xf16>) -> tensor<6xf16> {
  %r:3 = flow.all_reduce addf %a, %b, %c on [@a, @b, @c] : tensor<6xf16>
  return %r#0 : tensor<6xf16>
}

// Each member combines a third, and then they gather the thirds.
// CHECK-LABEL: @large_all_reduce
// CHECK: nn.reshape %{{.+}} : tensor<?x3072xi32> -> tensor<3x?xi32>
// CHECK: flow.tensor.collect {{.+}} part 0 to @a : tensor<3x?xi32>
// CHECK: flow.tensor.collect {{.+}} part 2 to @c : tensor<3x?xi32>
// CHECK: arith.maxsi
// CHECK: flow.tensor.collect {{.+}} to @a : tensor<?xi32>
// CHECK: nn.reshape %{{.+}} : tensor<3x?xi32> -> tensor<?x3072xi32>
func.func @large_all_reduce(%x: tensor<?x3072xi32>) -> tensor<?x3072xi32> {
  %r:3 = flow.all_reduce maxs %x, %x, %x on [@a, @b, @c] : tensor<?x3072xi32>
  return %r#0 : tensor<?x3072xi32>
}

// Blocks that lie end to end need no transpose.
// CHECK-LABEL: @gather_outermost
// CHECK-NOT: linalg.generic
// CHECK: nn.reshape %{{.+}} : tensor<1x2x3xf32> -> tensor<1x6xf32>
func.func @gather_outermost(%a: tensor<1x3xf32>, %b: tensor<1x3xf32>) -> tensor<1x6xf32> {
  %r:2 = flow.all_gather %a, %b axis 1 on [@a, @b] : tensor<1x3xf32>
  return %r#0 : tensor<1x6xf32>
}

// CHECK-LABEL: @dynamic_scatter
// CHECK: util.check {{.+}} meets extent {0} on one device and {1} on another
// CHECK: util.check {{.+}} cannot split extent {0} evenly among 2 devices
// CHECK: outs(%{{.+}} : tensor<2x3x?xf32>)
// CHECK: flow.tensor.collect {{.+}} part 1 to @b : tensor<2x3x?xf32>
// CHECK: arith.mulf
func.func @dynamic_scatter(%a: tensor<3x?xf32>, %b: tensor<3x?xf32>) -> tensor<3x?xf32> {
  %r:2 = flow.reduce_scatter mulf %a, %b axis 1 on [@a, @b] : tensor<3x?xf32>
  return %r#1 : tensor<3x?xf32>
}

// CHECK-LABEL: @alone
// CHECK-NEXT: %[[THERE:.+]] = flow.tensor.transfer %arg0 : tensor<4xf32> to @b
// CHECK-NEXT: return %[[THERE]]
func.func @alone(%x: tensor<4xf32>) -> tensor<4xf32> {
  %r = flow.all_reduce addf %x on [@b] : tensor<4xf32>
  return %r : tensor<4xf32>
}
