// RUN: ingot-opt %s --ingot-codegen-expand-math | FileCheck %s --check-prefixes=CHECK,FULL
// RUN: ingot-opt %s --ingot-codegen-expand-math='has-fma=false has-rounding=false' \
// RUN:   | FileCheck %s --check-prefixes=CHECK,PLAIN --implicit-check-not=math.fma

// test/e2e/test_math.py checks the values. These check what they cost.

// CHECK-LABEL: @exp
// FULL-COUNT-8: math.fma {{.*}} : vector<8xf32>
// FULL-NOT: math.
// PLAIN-NOT: math.
// CHECK: return
func.func @exp(%x: vector<8xf32>) -> vector<8xf32> {
  %y = math.exp %x : vector<8xf32>
  return %y : vector<8xf32>
}

// CHECK-LABEL: @floor
// FULL-NEXT: math.floor
// PLAIN-NOT: math.floor
// CHECK: return
func.func @floor(%x: f64) -> f64 {
  %y = math.floor %x : f64
  return %y : f64
}

// CHECK-LABEL: @square
// CHECK-SAME: (%[[X:.*]]: vector<8xf32>)
// CHECK: %[[Y:.*]] = arith.mulf %[[X]], %[[X]]
// CHECK-NEXT: return %[[Y]]
func.func @square(%x: vector<8xf32>) -> vector<8xf32> {
  %two = arith.constant 2.0 : f32
  %twos = vector.broadcast %two : f32 to vector<8xf32>
  %y = math.powf %x, %twos : vector<8xf32>
  return %y : vector<8xf32>
}

// Large angles are reduced behind one branch.
// CHECK-LABEL: @sin
// CHECK-NOT: i128
// CHECK: %[[ANY:.*]] = vector.reduction <or>
// CHECK-NEXT: scf.if %[[ANY]]
// CHECK: scf.for
// CHECK: arith.muli {{.*}} : i128
func.func @sin(%x: vector<4xf32>) -> vector<4xf32> {
  %y = math.sin %x : vector<4xf32>
  return %y : vector<4xf32>
}

// CHECK-LABEL: @left_alone
// CHECK-NEXT: math.sqrt
// CHECK-NEXT: math.exp
func.func @left_alone(%x: f32, %wide: f80) -> (f32, f80) {
  %a = math.sqrt %x : f32
  %b = math.exp %wide : f80
  return %a, %b : f32, f80
}
