// RUN: ingot-opt %s --split-input-file --verify-diagnostics --ingot-hal-host-pipeline | FileCheck %s

!a = !stream.resource<@a>
#cpu = #hal.target<"vmvx", "vmvx", {}>
hal.device @a targets [#cpu]
hal.executable @kernels for @a {
  hal.variant @only target #cpu {
    hal.export "narrow" of "k" bindings 2 launch {
    ^bb0(%n: index):
      %c1 = arith.constant 1 : index
      %c9 = arith.constant 9 : index
      %fits = arith.cmpi ult, %n, %c9 : index
      hal.launch if %fits count(%c1, %c1, %c1) scratch %c9
    }
    hal.export "wide" of "k" bindings 2 launch {
    ^bb0(%n: index):
      %true = arith.constant true
      %c1 = arith.constant 1 : index
      %c9 = arith.constant 9 : index
      hal.launch if %true count(%n, %c1, %c1) scratch %c9
    }
  }
}

// CHECK: util.global private @weights : !hal.buffer
// CHECK-NOT: @weights.
// CHECK: hal.buffer.constant @a[64 for 128]
util.global private @weights : !a
util.initializer {
  %0 = stream.pool [64 for 128] : !a
  util.global.store %0, @weights : !a
  util.return
}

// CHECK-LABEL: @dynamic
// CHECK-SAME: (%[[X:.+]]: !hal.tensor {ingot.name = "x"}, %[[WAIT:.+]]: !hal.fence, %[[SIGNAL:.+]]: !hal.fence)
// CHECK-SAME: hal.signature = (tensor<?xi8>) -> tensor<?xi8>
// CHECK: %[[N:.+]] = hal.tensor.dim %[[X]][0]
// CHECK: %[[OUT:.+]] = hal.buffer.allocate @a, %[[N]]
// CHECK: %[[FITS:.+]] = arith.cmpi ult, %[[N]]
// CHECK: %[[ORDINAL:.+]] = arith.select %[[FITS]], %c0, %c1
// CHECK: %[[COUNT:.+]] = arith.select %[[FITS]], %c1, %[[N]]
// CHECK-NEXT: hal.command.dispatch %[[COMMANDS:.+]] export %[[ORDINAL]] workgroups[%[[COUNT]], %c1, %c1] scratch %c9
// CHECK-NEXT: hal.command.barrier
// CHECK-NEXT: hal.command.dispatch %[[COMMANDS]] export %[[ORDINAL]] {{.+}}[%c0 for %c128], %[[OUT]][%c0 for %[[N]]])
// CHECK-NEXT: hal.queue.submit @a, %[[COMMANDS]] wait(%[[WAIT]]) signal(%[[SIGNAL]])
// CHECK-NEXT: hal.tensor.create %[[OUT]][%c0] dims[%[[N]]] of ui8
// CHECK-NEXT: return
func.func @dynamic(%x: tensor<?xi8> {ingot.name = "x"}) -> (tensor<?xi8> {ingot.unsigned}) {
  %entry = stream.entry
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xi8>
  %in = stream.import %x size %n : tensor<?xi8> -> !a
  %w = util.global.load @weights : !a
  %out = stream.alloc external %n : !a
  %done = stream.submit @a after(%entry) {
    stream.command.dispatch @k(%in)[%n : index] writes(%out) : !a
    stream.command.barrier
    stream.command.dispatch @k(%w)[%n : index] writes(%out) : !a
  }
  %y = stream.export %out dims [%n] : !a -> tensor<?xi8>
  stream.exit after(%done)
  return %y : tensor<?xi8>
}

// A static guard costs nothing, and a check that can still fail keeps the signal back.
// CHECK-LABEL: @static_then_check
// CHECK-NOT: arith.select
// CHECK-NOT: hal.device.variant
// CHECK: %[[DONE:.+]] = hal.fence.create
// CHECK: hal.fence.await %[[DONE]]
// CHECK-NEXT: hal.buffer.load
// CHECK-NEXT: util.check
// CHECK-NEXT: hal.queue.submit @a wait(%[[DONE]]) signal(%arg1)
func.func @static_then_check() {
  %entry = stream.entry
  %c4 = arith.constant 4 : index
  %out = stream.alloc transient %c4 : !a
  %done = stream.submit @a after(%entry) {
    stream.command.dispatch @k(%out)[%c4 : index] writes(%out) : !a
  }
  stream.await %done
  %ok = stream.load %out[%c4] : !a -> i1
  util.check %ok, "bad"
  stream.exit after(%done)
  return
}

// CHECK-LABEL: @loop
// CHECK: scf.for {{.+}} -> (!hal.buffer, index, index, !hal.fence)
// CHECK: hal.command.copy
func.func @loop() {
  %entry = stream.entry
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %first = util.global.load @weights : !a
  %r:2 = scf.for %i = %c1 to %c4 step %c1 iter_args(%v = %first, %t = %entry) -> (!a, !stream.timepoint) {
    %size = stream.size %v : !a
    %next = stream.alloc transient %size : !a
    %done = stream.submit @a after(%t) { stream.command.copy %v to %next : !a -> !a }
    scf.yield %next, %done : !a, !stream.timepoint
  }
  stream.exit after(%r#1)
  return
}

// -----

#cpu = #hal.target<"vmvx", "vmvx", {}>
hal.device @a targets [#cpu, #cpu]
hal.executable @kernels for @a {
  hal.variant @first target #cpu {
    hal.export "k" of "k" bindings 1 launch {
      %true = arith.constant true
      %c2 = arith.constant 2 : index
      hal.launch if %true count(%c2, %c2, %c2) scratch %c2
    }
  }
  hal.variant @second target #cpu {
    hal.export "k" of "k" bindings 1 launch {
      %true = arith.constant true
      %c2 = arith.constant 2 : index
      %c3 = arith.constant 3 : index
      hal.launch if %true count(%c3, %c2, %c2) scratch %c2
    }
  }
}

// CHECK-LABEL: @two_variants
// CHECK: %[[VARIANT:.+]] = hal.device.variant @a
// CHECK: %[[IS_FIRST:.+]] = arith.cmpi eq, %[[VARIANT]], %c0
// CHECK: %[[COUNT:.+]] = arith.select %[[IS_FIRST]], %c2, %c3
// CHECK-NEXT: export %c0 workgroups[%[[COUNT]], %c2, %c2]
func.func @two_variants() {
  %entry = stream.entry
  %c4 = arith.constant 4 : index
  %out = stream.alloc transient %c4 : !stream.resource<@a>
  %done = stream.submit @a after(%entry) {
    stream.command.dispatch @k() writes(%out) : !stream.resource<@a>
  }
  stream.exit after(%done)
  return
}

// -----

#cpu = #hal.target<"vmvx", "vmvx", {}>
hal.device @a targets [#cpu]
hal.executable @kernels for @a {
  hal.variant @only target #cpu {
  }
}

util.initializer {
  %0 = stream.pool [0 for 4] : !stream.resource<@a>
  %done = stream.submit @a {
    // expected-error @+1 {{needs @k, which variant 0 of @a does not export}}
    stream.command.dispatch @k() writes(%0) : !stream.resource<@a>
  }
  util.return
}
