// RUN: ingot-opt %s --pass-pipeline='builtin.module(func.func(ingot-stream-form-submissions))' | FileCheck %s

!a = !stream.resource<@a>
!b = !stream.resource<@b>

// CHECK-LABEL: @only_a_readback_splits
// CHECK-NEXT: arith.muli
// CHECK-NEXT: %{{.+}}, %[[OUT:.+]] = stream.submit @a
// CHECK-NEXT:   @first
// CHECK-NEXT:   %[[SECOND:.+]] = stream.dispatch @second
// CHECK-NEXT:   stream.yield %[[SECOND]] :
// CHECK:      stream.load %[[OUT]]
// CHECK-NEXT: stream.submit @a
// CHECK-NEXT:   @third(%[[OUT]])
func.func @only_a_readback_splits(%x: !a, %n: index) -> !a {
  %0 = stream.dispatch @first(%x) sizes [%n] : (!a) -> !a
  %m = arith.muli %n, %n : index
  %1 = stream.dispatch @second(%0) sizes [%m] : (!a) -> !a
  %count = stream.load %1[%n] : !a -> index
  %2 = stream.dispatch @third(%1) sizes [%count] : (!a) -> !a
  return %2 : !a
}

// CHECK-LABEL: @independent_work_does_not_wait
// CHECK-NEXT: stream.submit @b
// CHECK-NEXT:   stream.clone
// CHECK:      stream.submit @b
// CHECK-NEXT:   @independent
// CHECK:      stream.submit @b
// CHECK-NEXT:   @dependent
func.func @independent_work_does_not_wait(%x: !a, %y: !b, %n: index) -> !b {
  %moved = stream.clone %x size %n : !a -> !b
  %0 = stream.dispatch @independent(%y) sizes [%n] : (!b) -> !b
  %1 = stream.dispatch @dependent(%0, %moved) sizes [%n] : (!b, !b) -> !b
  return %1 : !b
}
