// RUN: ingot-opt %s --ingot-codegen-expand-math=has-library | FileCheck %s

// CHECK-LABEL: @left_to_the_library
// CHECK-NEXT: math.sin
// CHECK-NEXT: math.powf
// CHECK-NEXT: arith.remf
func.func @left_to_the_library(%x: f32) -> f32 {
  %sine = math.sin %x : f32
  %power = math.powf %x, %sine : f32
  %rest = arith.remf %power, %x : f32
  return %rest : f32
}

// CHECK-LABEL: @expanded
// CHECK-NOT: math.{{.?pow}}
func.func @expanded(%x: f32, %n: i64) -> (f32, i64) {
  %two = arith.constant 2.0 : f32
  %square = math.powf %x, %two : f32
  %power = math.ipowi %n, %n : i64
  return %square, %power : f32, i64
}
