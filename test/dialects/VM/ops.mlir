// RUN: ingot-opt %s | ingot-opt | FileCheck %s

// CHECK: vm.global mutable @count : i64
vm.global mutable @count : i64
// CHECK: vm.global @weights : !vm.buffer
vm.global @weights : !vm.buffer

// CHECK-LABEL: vm.func private @loop(%arg0: i64) -> i64
vm.func private @loop(%limit: i64) -> i64 {
  // CHECK: %[[ONE:.+]] = vm.constant 1 : i64
  %one = vm.constant 1 : i64
  // CHECK: vm.jump ^bb1(%[[ONE]] : i64)
  vm.jump ^test(%one : i64)
^test(%i: i64):
  // CHECK: %[[MORE:.+]] = vm.compute lt.i64(%{{.+}}, %arg0) : (i64, i64) -> i64
  %more = vm.compute lt.i64(%i, %limit) : (i64, i64) -> i64
  // CHECK: vm.branch %[[MORE]], ^bb2, ^bb3
  vm.branch %more, ^body, ^exit
^body:
  %next = vm.compute add.i64(%i, %one) : (i64, i64) -> i64
  vm.jump ^test(%next : i64)
^exit:
  // CHECK: vm.return %{{.+}} : i64
  vm.return %i : i64
}

// CHECK-LABEL: vm.func private @effects() attributes {initializer}
vm.func private @effects() attributes {initializer} {
  // CHECK: %[[COUNT:.+]] = vm.exec global.load() [@count] : () -> i64
  %count = vm.exec global.load() [@count] : () -> i64
  // CHECK: vm.exec call(%[[COUNT]]) [@loop] : (i64) -> i64
  %result = vm.exec call(%count) [@loop] : (i64) -> i64
  // CHECK: vm.exec check(%{{.+}}, %[[COUNT]]) ["only {0}"] : (i64, i64) -> ()
  vm.exec check(%result, %count) ["only {0}"] : (i64, i64) -> ()
  // CHECK: vm.exec fence.create() : () -> !vm.fence
  %fence = vm.exec fence.create() : () -> !vm.fence
  vm.return
}

// CHECK-LABEL: vm.func private @strips
vm.func private @strips(%x: f32) -> f32 {
  // CHECK: vm.compute splat.f32(%arg0) : (f32) -> vector<64xf32>
  %strip = vm.compute splat.f32(%x) : (f32) -> vector<64xf32>
  // CHECK: vm.slice %{{.+}}[63] : vector<64xf32> -> f32
  %last = vm.slice %strip[63] : vector<64xf32> -> f32
  vm.return %last : f32
}
