// RUN: ingot-opt %s --pass-pipeline='builtin.module(func.func(ingot-stream-form-submissions,ingot-stream-plan-memory,canonicalize,cse))' | FileCheck %s

!a = !stream.resource<@a>

// Sizes of 100 bytes take 128, and the third value goes where the first was.
// CHECK-LABEL: @static_chain
// CHECK: %[[RESULT:.+]] = stream.alloc transient %c100
// CHECK-NEXT: %[[ARENA:.+]] = stream.alloc transient %c256
// CHECK-NEXT: %[[LOW:.+]] = stream.view %[[ARENA]][%c0 for %c100]
// CHECK-NEXT: %[[HIGH:.+]] = stream.view %[[ARENA]][%c128 for %c100]
// CHECK-NEXT: stream.submit
// CHECK-NEXT:   writes(%[[LOW]])
// CHECK-NEXT:   barrier
// CHECK-NEXT:   (%[[LOW]]) writes(%[[HIGH]])
// CHECK-NEXT:   barrier
// CHECK-NEXT:   (%[[HIGH]]) writes(%[[LOW]])
// CHECK-NEXT:   barrier
// CHECK-NEXT:   (%[[LOW]]) writes(%[[RESULT]])
// CHECK-NEXT:   barrier
// CHECK-NEXT:   (%[[RESULT]]) writes(%[[RESULT]])
func.func @static_chain(%x: !a) -> !a {
  %n = arith.constant 100 : index
  %0 = stream.dispatch @k(%x) sizes [%n] : (!a) -> !a
  %1 = stream.dispatch @k(%0) sizes [%n] : (!a) -> !a
  %2 = stream.dispatch @k(%1) sizes [%n] : (!a) -> !a
  %3 = stream.dispatch @k(%2) sizes [%n] : (!a) -> !a
  %4 = stream.dispatch @k(%3) sizes [%n] updates [0] : (!a) -> !a
  return %4 : !a
}

// CHECK-LABEL: @barriers_only_for_hazards
// CHECK: @left
// CHECK-NEXT: @right
// CHECK-NEXT: barrier
// CHECK-NEXT: @read
// CHECK-NEXT: barrier
// CHECK-NEXT: @overwrite
func.func @barriers_only_for_hazards(%x: !a, %n: index) -> (!a, !a) {
  %0 = stream.dispatch @left(%x) sizes [%n] : (!a) -> !a
  %1 = stream.dispatch @right(%x) sizes [%n] : (!a) -> !a
  %2 = stream.dispatch @read(%0, %1) sizes [%n] : (!a, !a) -> !a
  %3 = stream.dispatch @overwrite(%0) sizes [%n] updates [0] : (!a) -> !a
  return %2, %3 : !a, !a
}

// CHECK-LABEL: @barrier_to_reuse_beyond_32_bits
// CHECK: stream.alloc transient %c8589934592
// CHECK: @shrink0
// CHECK-NEXT: barrier
// CHECK-NEXT: @grow1
func.func @barrier_to_reuse_beyond_32_bits(%x: !a) -> (!a, !a) {
  %small = arith.constant 64 : index
  %large = arith.constant 8589934592 : index
  %0 = stream.dispatch @grow0(%x) sizes [%large] : (!a) -> !a
  %1 = stream.dispatch @shrink0(%0) sizes [%small] : (!a) -> !a
  %2 = stream.dispatch @grow1(%x) sizes [%large] : (!a) -> !a
  %3 = stream.dispatch @shrink1(%2) sizes [%small] : (!a) -> !a
  return %1, %3 : !a, !a
}

// Values that are never live together share memory although their sizes cannot be compared.
// CHECK-LABEL: @unrelated_sizes
// CHECK: %[[SIZE:.+]] = arith.maxsi
// CHECK-NEXT: %[[ARENA:.+]] = stream.alloc transient %[[SIZE]]
// CHECK-NEXT: stream.view %[[ARENA]][%c0 for
// CHECK-NEXT: stream.view %[[ARENA]][%c0 for
func.func @unrelated_sizes(%x: !a, %s: index) -> !a {
  %c48 = arith.constant 48 : index
  %c6144 = arith.constant 6144 : index
  %square = arith.muli %s, %s : index
  %scores = arith.muli %square, %c48 : index
  %hidden = arith.muli %s, %c6144 : index
  %0 = stream.dispatch @k(%x) sizes [%scores] : (!a) -> !a
  %1 = stream.dispatch @k(%0) sizes [%s] : (!a) -> !a
  %2 = stream.dispatch @k(%1) sizes [%hidden] : (!a) -> !a
  %3 = stream.dispatch @k(%1, %2) sizes [%s] updates [0] : (!a, !a) -> !a
  return %3 : !a
}
