// RUN: ingot-opt %s --pass-pipeline='builtin.module(func.func(ingot-stream-order-work))' | FileCheck %s

!a = !stream.resource<@a>
!b = !stream.resource<@b>

// CHECK-LABEL: @host_code_rises
// CHECK-NEXT: arith.muli
// CHECK-NEXT: util.check
// CHECK-NEXT: @first
// CHECK-NEXT: @second
func.func @host_code_rises(%x: !a, %n: index, %ok: i1) -> !a {
  %0 = stream.dispatch @first(%x) sizes [%n] : (!a) -> !a
  %m = arith.muli %n, %n : index
  util.check %ok, "bad"
  %1 = stream.dispatch @second(%0) sizes [%m] : (!a) -> !a
  return %1 : !a
}

// CHECK-LABEL: @readbacks_are_batched
// CHECK-NEXT: @first
// CHECK-NEXT: @second
// CHECK-NEXT: stream.load
// CHECK-NEXT: stream.load
func.func @readbacks_are_batched(%x: !a, %n: index) -> (i32, i32) {
  %0 = stream.dispatch @first(%x) sizes [%n] : (!a) -> !a
  %p = stream.load %0[%n] : !a -> i32
  %1 = stream.dispatch @second(%x) sizes [%n] : (!a) -> !a
  %q = stream.load %1[%n] : !a -> i32
  return %p, %q : i32, i32
}

// CHECK-LABEL: @work_stays_behind_a_check
// CHECK: util.check
// CHECK-NEXT: @guarded
func.func @work_stays_behind_a_check(%x: !a, %n: index) -> !a {
  %0 = stream.dispatch @first(%x) sizes [%n] : (!a) -> !a
  %ok = stream.load %0[%n] : !a -> i1
  util.check %ok, "bad"
  %1 = stream.dispatch @guarded(%x) sizes [%n] : (!a) -> !a
  return %1 : !a
}

// CHECK-LABEL: @transfer_goes_first
// CHECK-NEXT: @sent
// CHECK-NEXT: stream.clone
// CHECK-NEXT: @kept
func.func @transfer_goes_first(%x: !a, %n: index) -> (!a, !b) {
  %0 = stream.dispatch @kept(%x) sizes [%n] : (!a) -> !a
  %1 = stream.dispatch @sent(%x) sizes [%n] : (!a) -> !a
  %2 = stream.clone %1 size %n : !a -> !b
  return %0, %2 : !a, !b
}

// CHECK-LABEL: @large_values_die_early
// CHECK: @grow0
// CHECK-NEXT: @shrink0
// CHECK-NEXT: @grow1
// CHECK-NEXT: @shrink1
func.func @large_values_die_early(%x: !a) -> !a {
  %small = arith.constant 64 : index
  %large = arith.constant 1048576 : index
  %0 = stream.dispatch @grow0(%x) sizes [%large] : (!a) -> !a
  %1 = stream.dispatch @grow1(%x) sizes [%large] : (!a) -> !a
  %2 = stream.dispatch @shrink0(%0) sizes [%small] : (!a) -> !a
  %3 = stream.dispatch @shrink1(%1) sizes [%small] : (!a) -> !a
  %4 = stream.dispatch @both(%2, %3) sizes [%small] : (!a, !a) -> !a
  return %4 : !a
}
