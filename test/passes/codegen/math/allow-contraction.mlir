// RUN: ingot-opt %s --ingot-codegen-allow-contraction | FileCheck %s

// CHECK: arith.mulf %{{.*}}, %{{.*}} fastmath<contract>
// CHECK: arith.addf %{{.*}}, %{{.*}} fastmath<contract>
// CHECK: arith.divf %{{[a-z0-9]+}}, %{{[a-z0-9]+}} : f32
func.func @flags(%x: f32) -> f32 {
  %a = arith.mulf %x, %x : f32
  %b = arith.addf %a, %x fastmath<fast> : f32
  %c = arith.divf %b, %x fastmath<fast> : f32
  return %c : f32
}
