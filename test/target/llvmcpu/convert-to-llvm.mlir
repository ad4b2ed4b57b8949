// RUN: ingot-opt %s --ingot-llvmcpu-convert-to-llvm --canonicalize --split-input-file \
// RUN:   --verify-diagnostics | FileCheck %s

// CHECK-LABEL: llvm.func @mask
// CHECK: llvm.intr.smax
// CHECK: llvm.intr.smin
// CHECK: llvm.icmp "{{slt|sgt}}" {{.*}} : vector<8xi32>
func.func @mask(%n: index) -> vector<8xi1> {
  %mask = vector.create_mask %n : vector<8xi1>
  return %mask : vector<8xi1>
}

// CHECK-LABEL: llvm.func @step
// CHECK: llvm.mlir.constant(dense<[0, 1, 2, 3]>
func.func @step() -> vector<4xindex> {
  %lanes = vector.step : vector<4xindex>
  return %lanes : vector<4xindex>
}

// CHECK: llvm.func @storage(%{{.*}}: vector<8xi16>, %{{.*}}: f16)
func.func @storage(%brain: vector<8xbf16>, %half: f16) {
  return
}

// CHECK-LABEL: llvm.func @sum
// CHECK: llvm.intr.vector.reduce.fadd{{.*}}reassoc
func.func @sum(%x: vector<8xf32>) -> f32 {
  %sum = vector.reduction <add>, %x : vector<8xf32> into f32
  return %sum : f32
}

// -----

func.func @other_float(%x: f80) -> f80 {
  // expected-error @below {{CPU targets compute in f16, bf16, f32 and f64, but not in 'f80'}}
  %y = arith.addf %x, %x : f80
  return %y : f80
}

// -----

func.func @not_expanded(%x: f32) -> f32 {
  // expected-error @below {{cannot generate CPU code for 'math.erf' on 'f32'}}
  %y = math.erf %x : f32
  return %y : f32
}
