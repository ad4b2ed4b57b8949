// RUN: ingot-opt %s --ingot-stream-add-timepoints | FileCheck %s

!a = !stream.resource<@a>
!b = !stream.resource<@b>
#cpu = #hal.target<"vmvx", "vmvx", {}>
hal.device @a targets [#cpu]
hal.device @b targets [#cpu]
util.global private mutable @state : !a

// CHECK: util.initializer
// CHECK: %[[PACKED:.+]] = stream.submit @a {
// CHECK: stream.await %[[PACKED]]
util.initializer {
  %n = arith.constant 4 : index
  %0 = stream.alloc variable %n : !a
  %t = stream.submit @a { stream.command.dispatch @k() writes(%0) : !a }
  util.global.store %0, @state : !a
  util.return
}

// CHECK-LABEL: @devices_overlap
// CHECK-NEXT: %[[ENTRY:.+]] = stream.entry
// CHECK-NEXT: %[[MADE:.+]] = stream.submit @a after(%[[ENTRY]])
// CHECK: %[[SENT:.+]] = stream.submit @b after(%[[MADE]])
// CHECK: %[[READ:.+]] = stream.submit @a after(%[[MADE]])
// CHECK: %[[THERE:.+]] = stream.submit @b after(%[[ENTRY]], %[[SENT]])
// CHECK: %[[HERE:.+]] = stream.submit @a after(%[[READ]], %[[SENT]])
// CHECK: stream.exit after(%[[HERE]], %[[THERE]])
func.func @devices_overlap(%x: !a, %y: !a, %z: !b) {
  %0 = stream.submit @a { stream.command.dispatch @make() writes(%x) : !a }
  %1 = stream.submit @b { stream.command.copy %x to %z : !a -> !b }
  %2 = stream.submit @a { stream.command.dispatch @read(%x) writes(%y) : !a }
  %3 = stream.submit @b { stream.command.dispatch @use(%z) writes(%z) : !b }
  %4 = stream.submit @a { stream.command.dispatch @overwrite(%y) writes(%x) : !a }
  return
}

// CHECK-LABEL: @collect_holds_back_a_write
// CHECK: %[[HERE:.+]] = stream.submit @a
// CHECK: %[[THERE:.+]] = stream.submit @b
// CHECK: %[[BOTH:.+]] = stream.submit @b after(%[[HERE]], %[[THERE]])
// CHECK: %[[AGAIN:.+]] = stream.submit @a after(%[[HERE]], %[[BOTH]])
// CHECK: stream.exit after(%[[AGAIN]])
func.func @collect_holds_back_a_write(%x: !a, %y: !b, %z: !b, %n: index) {
  %0 = stream.submit @a { stream.command.dispatch @make() writes(%x) : !a }
  %1 = stream.submit @b { stream.command.dispatch @make() writes(%y) : !b }
  %2 = stream.submit @b { stream.command.collect %x, %y [%n for %n] to %z : (!a, !b) -> !b }
  %3 = stream.submit @a { stream.command.dispatch @make() writes(%x) : !a }
  return
}

// CHECK-LABEL: @loop_then_readback
// CHECK-NEXT: %[[ENTRY:.+]] = stream.entry
// CHECK-NEXT: %[[LAST:.+]] = scf.for {{.+}} iter_args(%[[PREVIOUS:.+]] = %[[ENTRY]])
// CHECK-NEXT:   %[[DONE:.+]] = stream.submit @a after(%[[PREVIOUS]])
// CHECK:        scf.yield %[[DONE]]
// CHECK:      stream.await %[[LAST]]
// CHECK-NEXT: stream.load
// CHECK-NEXT: stream.load
func.func @loop_then_readback(%x: !a, %n: index) {
  scf.for %i = %n to %n step %n {
    %0 = stream.submit @a { stream.command.dispatch @k() writes(%x) : !a }
  }
  %1 = stream.load %x[%n] : !a -> i32
  %2 = stream.load %x[%n] : !a -> i32
  return
}

// CHECK-LABEL: @calls_that_share_state
// CHECK-NEXT: %[[ENTRY:.+]] = stream.entry
// CHECK-NEXT: %[[READY:.+]] = util.global.load @variables.ready
// CHECK: %[[DONE:.+]] = stream.submit @a after(%[[ENTRY]], %[[READY]])
// CHECK: util.global.store %[[DONE]], @variables.ready
func.func @calls_that_share_state(%x: !a) {
  %0 = util.global.load @state : !a
  %1 = stream.submit @a { stream.command.dispatch @k(%0) writes(%x) : !a }
  return
}
