// RUN: ingot-opt %s --split-input-file --verify-diagnostics

vm.func @unknown(%x: i64) {
  // expected-error @+1 {{has no instruction 'frobnicate'}}
  %r = vm.compute frobnicate(%x) : (i64) -> i64
  vm.return
}

// -----

vm.func @effect_in_compute(%t: !vm.tensor, %x: i64) {
  // expected-error @+1 {{has no instruction 'load.i64'}}
  %r = vm.compute load.i64(%x, %x, %x) : (i64, i64, i64) -> i64
  vm.return
}

// -----

vm.func @wrong_type(%x: i64, %y: f32) {
  // expected-error @+1 {{does not fit the signature of 'add.i64', which is 'i=ii'}}
  %r = vm.compute add.i64(%x, %y) : (i64, f32) -> i64
  vm.return
}

// -----

vm.func @mixed_lanes(%x: i64) {
  %strip = vm.constant dense<1> : vector<8xi64>
  // expected-error @+1 {{does not fit the signature}}
  %r = vm.compute add.i64(%strip, %x) : (vector<8xi64>, i64) -> vector<8xi64>
  vm.return
}

// -----

vm.func @missing_message(%x: i64) {
  // expected-error @+1 {{does not fit the signature of 'check'}}
  vm.exec check(%x) : (i64) -> ()
  vm.return
}

// -----

vm.global @scale : f32
vm.func @wrong_global() {
  // expected-error @+1 {{needs @scale to be a vm.global of type 'i64'}}
  %x = vm.exec global.load() [@scale] : () -> i64
  vm.return
}

// -----

vm.func @wrong_call(%x: i64) {
  // expected-error @+1 {{needs @wrong_call to be a vm.func of the call's type}}
  vm.exec call() [@wrong_call] : () -> ()
  vm.return
}

// -----

vm.func @critical_edge(%x: i64) {
  // expected-error @+1 {{needs successors that have no arguments and no other predecessor}}
  vm.branch %x, ^then, ^join
^then:
  vm.jump ^join
^join:
  vm.return
}

// -----

vm.func @long_slice() {
  %strip = vm.constant dense<1> : vector<8xi64>
  // expected-error @+1 {{ends at lane 9 of 'vector<8xi64>'}}
  %r = vm.slice %strip[5] : vector<8xi64> -> vector<4xi64>
  vm.return
}

// -----

vm.func @wrong_result(%x: i64) -> f32 {
  // expected-error @+1 {{returns ('i64'), but the function returns ('f32')}}
  vm.return %x : i64
}

// -----

// expected-error @+1 {{is an initializer, so it can have no parameters or results}}
vm.func @initializer(%x: i64) attributes {initializer} {
  vm.return
}
