// RUN: ingot-opt %s --pass-pipeline='builtin.module(func.func(ingot-stream-copy-on-write))' | FileCheck %s

!a = !stream.resource<@a>
util.global private mutable @v : !a

// CHECK-LABEL: @only_dead_and_owned_is_reused
// CHECK-NEXT: @argument(%{{.+}}) sizes[%{{[^]]+}}] :
// CHECK-NEXT: @live(%{{.+}}) sizes[%{{[^]]+}}] :
// CHECK-NEXT: @dead({{.+}} updates [1]
// CHECK-NEXT: @read_twice(%{{.+}}) sizes[%{{[^]]+}}] :
func.func @only_dead_and_owned_is_reused(%x: !a, %n: index) {
  %0 = stream.dispatch @argument(%x) sizes [%n] reuses [0] : (!a) -> !a
  %1 = stream.dispatch @live(%0) sizes [%n] reuses [0] : (!a) -> !a
  %2 = stream.dispatch @dead(%1, %0) sizes [%n] reuses [1] : (!a, !a) -> !a
  %3 = stream.dispatch @read_twice(%2, %2) sizes [%n] reuses [1] : (!a, !a) -> !a
  return
}

// CHECK-LABEL: @constant_is_copied
// CHECK: %[[COPY:.+]] = stream.clone
// CHECK-NEXT: %[[FIRST:.+]] = stream.dispatch @k(%[[COPY]])
// CHECK-NEXT: stream.dispatch @k(%[[FIRST]])
func.func @constant_is_copied(%n: index) {
  %c = stream.constant(dense<1> : tensor<4xi32>) : !a
  %0 = stream.dispatch @k(%c) sizes [%n] updates [0] : (!a) -> !a
  %1 = stream.dispatch @k(%0) sizes [%n] updates [0] : (!a) -> !a
  return
}

// CHECK-LABEL: @results_alias_nothing
// CHECK-SAME: (%[[X:[^:]+]]:
// CHECK: %[[Y:.+]] = stream.dispatch
// CHECK-DAG: %[[Y2:.+]] = stream.clone %[[Y]]
// CHECK-DAG: %[[X2:.+]] = stream.clone %[[X]]
// CHECK: stream.export %[[Y2]]
// CHECK-NEXT: stream.export %[[Y]]
// CHECK-NEXT: stream.export %[[X2]]
func.func @results_alias_nothing(%x: !a, %n: index) {
  %y = stream.dispatch @k(%x) sizes [%n] : (!a) -> !a
  %0 = stream.export %y : !a -> tensor<4xf32>
  %1 = stream.export %y : !a -> tensor<4xf32>
  %2 = stream.export %x : !a -> tensor<4xf32>
  return
}

// CHECK-LABEL: @one_copy_before_a_loop
// CHECK: %[[COPY:.+]] = stream.clone
// CHECK-NEXT: scf.for {{.+}} = %[[COPY]])
// CHECK-NOT: stream.clone
// CHECK: return
func.func @one_copy_before_a_loop(%x: !a, %n: index) {
  %r = scf.for %i = %n to %n step %n iter_args(%v = %x) -> !a {
    %0 = stream.dispatch @k(%v) sizes [%n] updates [0] : (!a) -> !a
    scf.yield %0 : !a
  }
  %0 = stream.export %r : !a -> tensor<4xf32>
  return
}

// CHECK-LABEL: @next_iteration_reads_it
// CHECK: scf.for
// CHECK-NEXT: stream.clone
func.func @next_iteration_reads_it(%n: index) {
  %outer = stream.dispatch @k() sizes [%n] : () -> !a
  scf.for %i = %n to %n step %n {
    %0 = stream.dispatch @k(%outer) sizes [%n] updates [0] : (!a) -> !a
  }
  return
}

// CHECK-LABEL: @live_through_an_alias
// CHECK: %[[Y:.+]] = stream.dispatch @k()
// CHECK: stream.clone %[[Y]]
// CHECK-NEXT: @write
func.func @live_through_an_alias(%x: !a, %n: index, %c: i1) {
  %y = stream.dispatch @k() sizes [%n] : () -> !a
  %either = scf.if %c -> !a {
    scf.yield %y : !a
  } else {
    scf.yield %x : !a
  }
  %0 = stream.dispatch @write(%y) sizes [%n] updates [0] : (!a) -> !a
  %1 = stream.dispatch @read(%either) sizes [%n] : (!a) -> !a
  return
}

// CHECK-LABEL: @each_branch_may_write
// CHECK-NOT: stream.clone
// CHECK: return
func.func @each_branch_may_write(%n: index, %c: i1) {
  %y = util.global.load @v : !a
  %r = scf.if %c -> !a {
    %0 = stream.dispatch @k(%y) sizes [%n] updates [0] : (!a) -> !a
    scf.yield %0 : !a
  } else {
    scf.yield %y : !a
  }
  util.global.store %r, @v : !a
  return
}

// CHECK-LABEL: @variable_that_is_kept
// CHECK: stream.clone
// CHECK-NEXT: @k
func.func @variable_that_is_kept(%n: index) {
  %y = util.global.load @v : !a
  %0 = stream.dispatch @k(%y) sizes [%n] updates [0] : (!a) -> !a
  return
}
