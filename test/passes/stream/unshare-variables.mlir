// RUN: ingot-opt %s --ingot-stream-unshare-variables | FileCheck %s

!a = !stream.resource<@a>
util.global private mutable @v : !a
util.global private mutable @keys : !a
util.global private mutable @values : !a

// CHECK: util.global private mutable @v.is_own : i1
// CHECK: util.initializer
// CHECK: util.global.store %false{{.*}}, @v.is_own

// CHECK-LABEL: @writer
// CHECK-NEXT: %[[SHARED:.+]] = util.global.load @v :
// CHECK-NEXT: %[[IS_OWN:.+]] = util.global.load @v.is_own
// CHECK-NEXT: %[[OWN:.+]] = scf.if %[[IS_OWN]]
// CHECK-NEXT:   scf.yield %[[SHARED]]
// CHECK:        stream.clone %[[SHARED]]
// CHECK:      stream.dispatch @k(%[[OWN]])
// CHECK:      util.global.store %true, @v.is_own
func.func @writer(%n: index) {
  %0 = util.global.load @v : !a
  %1 = stream.dispatch @k(%0) sizes [%n] updates [0] : (!a) -> !a
  util.global.store %1, @v : !a
  return
}

// CHECK-LABEL: @writer_of_two
// CHECK: %[[IS_OWN:.+]] = util.global.load @keys.is_own
// CHECK-NEXT: %[[OWN:.+]]:2 = scf.if %[[IS_OWN]]
// CHECK-NOT: scf.if
// CHECK: stream.dispatch @k(%[[OWN]]#0, %[[OWN]]#1)
func.func @writer_of_two(%n: index) {
  %0 = util.global.load @keys : !a
  %1 = util.global.load @values : !a
  %2:2 = stream.dispatch @k(%0, %1) sizes [%n, %n] updates [0, 1] : (!a, !a) -> (!a, !a)
  util.global.store %2#0, @keys : !a
  util.global.store %2#1, @values : !a
  return
}

// CHECK-LABEL: @reader
// CHECK-NOT: is_own
func.func @reader() -> !a {
  %0 = util.global.load @v : !a
  return %0 : !a
}
