// RUN: ingot-opt %s --split-input-file --verify-diagnostics \
// RUN:   --pass-pipeline='builtin.module(func.func(ingot-stream-verify-updates))'

!a = !stream.resource<@a>
func.func @updates_in_a_loop(%n: index) -> tensor<4xf32> {
  %0 = stream.dispatch @make() sizes [%n] : () -> !a
  %1 = scf.for %i = %n to %n step %n iter_args(%x = %0) -> !a {
    %y = stream.dispatch @step(%x) sizes [%n] updates [0] : (!a) -> !a
    scf.yield %y : !a
  }
  %2 = stream.export %1 : !a -> tensor<4xf32>
  return %2 : tensor<4xf32>
}

// -----

!a = !stream.resource<@a>
func.func @read_after_update(%n: index) {
  %0 = stream.dispatch @make() sizes [%n] : () -> !a
  // expected-note @+1 {{by this op}}
  %1 = stream.dispatch @step(%0) sizes [%n] updates [0] : (!a) -> !a
  // expected-error @+1 {{reads a value whose memory has been taken}}
  %2 = stream.dispatch @read(%0) sizes [%n] : (!a) -> !a
  return
}

// -----

!a = !stream.resource<@a>
func.func @the_second_iteration_reads_it(%n: index) {
  %0 = stream.dispatch @make() sizes [%n] : () -> !a
  scf.for %i = %n to %n step %n {
    // expected-error @+2 {{reads a value whose memory has been taken}}
    // expected-note @+1 {{by this op}}
    %1 = stream.dispatch @step(%0) sizes [%n] updates [0] : (!a) -> !a
  }
  return
}

// -----

!a = !stream.resource<@a>
func.func @alias_through_a_branch(%n: index, %which: i1) {
  %0 = stream.dispatch @make() sizes [%n] : () -> !a
  %1 = scf.if %which -> !a {
    %new = stream.dispatch @make() sizes [%n] : () -> !a
    scf.yield %new : !a
  } else {
    scf.yield %0 : !a
  }
  // expected-error @+2 {{reads a value whose memory has been taken}}
  // expected-note @+1 {{by this op}}
  %2 = stream.dispatch @add(%0, %1) sizes [%n] updates [1] : (!a, !a) -> !a
  return
}

// -----

!a = !stream.resource<@a>
func.func @returns_an_argument(%x: tensor<4xf32>, %n: index) -> tensor<4xf32> {
  %0 = stream.import %x size %n : tensor<4xf32> -> !a
  // expected-error @+1 {{takes the memory of a constant, a global or a caller's argument}}
  %1 = stream.export %0 : !a -> tensor<4xf32>
  return %1 : tensor<4xf32>
}
