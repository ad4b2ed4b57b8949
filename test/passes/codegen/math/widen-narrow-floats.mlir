// RUN: ingot-opt %s --ingot-codegen-widen-narrow-floats | FileCheck %s --check-prefixes=CHECK,NATIVE
// RUN: ingot-opt %s --ingot-codegen-widen-narrow-floats=has-half-conversion=false \
// RUN:   | FileCheck %s --implicit-check-not=arith.extf --implicit-check-not=arith.truncf

// CHECK-LABEL: @half
// NATIVE-NEXT: arith.extf {{.*}} : vector<8xf16> to vector<8xf32>
// CHECK: math.exp {{.*}} : vector<8xf32>
// NATIVE-NEXT: arith.truncf {{.*}} : vector<8xf32> to vector<8xf16>
func.func @half(%x: vector<8xf16>) -> vector<8xf16> {
  %y = math.exp %x : vector<8xf16>
  return %y : vector<8xf16>
}

// CHECK-LABEL: @brain
// CHECK: arith.shli
// CHECK: arith.cmpf olt, {{.*}} : f32
// CHECK-NEXT: arith.select {{.*}} : bf16
func.func @brain(%a: bf16, %b: bf16) -> bf16 {
  %less = arith.cmpf olt, %a, %b : bf16
  %y = arith.select %less, %a, %b : bf16
  return %y : bf16
}

// CHECK-LABEL: @reduction
// CHECK: vector.reduction <add>, {{.*}} : vector<8xf32> into f32
func.func @reduction(%x: vector<8xbf16>) -> bf16 {
  %y = vector.reduction <add>, %x : vector<8xbf16> into bf16
  return %y : bf16
}

// CHECK-LABEL: @from_integer
// CHECK-NEXT: arith.sitofp {{.*}} : i8 to f32
func.func @from_integer(%x: i8) -> bf16 {
  %y = arith.sitofp %x : i8 to bf16
  return %y : bf16
}
