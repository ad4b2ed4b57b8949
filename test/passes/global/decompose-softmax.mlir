// RUN: ingot-opt --ingot-global-decompose-softmax %s | FileCheck %s

// CHECK: arith.maxnumf {{.+}} : f32
// CHECK: math.exp {{.+}} : f32
// CHECK: arith.addf {{.+}} : f32
// CHECK: arith.divf
// CHECK: arith.truncf {{.+}} : f32 to f16
// CHECK-NOT: nn.softmax
func.func @half(%x: tensor<2x8xf16>) -> tensor<2x8xf16> {
  %p = nn.softmax %x axis 1 : tensor<2x8xf16>
  return %p : tensor<2x8xf16>
}
