// RUN: ingot-opt %s --ingot-stream-assign-lifetimes | FileCheck %s

!a = !stream.resource<@a>
util.global private @weights : !a
util.global private mutable @state : !a

// CHECK: stream.alloc constant
util.initializer {
  %n = arith.constant 4 : index
  %0 = stream.alloc transient %n : !a
  util.global.store %0, @weights : !a
  util.return
}

// CHECK-LABEL: @through_a_loop
// CHECK-NEXT: stream.alloc transient
// CHECK-NEXT: stream.alloc variable
// CHECK-NEXT: stream.alloc external
// CHECK-NEXT: scf.for
// CHECK-NEXT:   stream.alloc external
func.func @through_a_loop(%n: index) -> tensor<f32> {
  %scratch = stream.alloc transient %n : !a
  %stored = stream.alloc transient %n : !a
  %first = stream.alloc transient %n : !a
  %last = scf.for %i = %n to %n step %n iter_args(%v = %first) -> !a {
    %next = stream.alloc transient %n : !a
    scf.yield %next : !a
  }
  util.global.store %stored, @state : !a
  %result = stream.export %last : !a -> tensor<f32>
  return %result : tensor<f32>
}
