// RUN: ingot-opt %s | ingot-opt | FileCheck %s

// CHECK: hal.constant_pool size 68 offsets [0, 64] values [dense<1> : tensor<i8>, dense<2> : tensor<i32>]
hal.constant_pool size 68 offsets [0, 64] values [dense<1> : tensor<i8>, dense<2> : tensor<i32>]

func.func @call(%x: !hal.tensor, %wait: !hal.fence) -> (!hal.tensor, f32) {
  // CHECK: %[[IN:.+]] = hal.tensor.buffer %arg0
  %in = hal.tensor.buffer %x
  // CHECK: %[[AT:.+]] = hal.tensor.offset %arg0
  %at = hal.tensor.offset %x
  // CHECK: %[[N:.+]] = hal.tensor.dim %arg0[1]
  %n = hal.tensor.dim %x[1]
  // CHECK: %[[W:.+]] = hal.buffer.constant @a[0 for 68]
  %w = hal.buffer.constant @a[0 for 68]
  // CHECK: %[[OUT:.+]] = hal.buffer.allocate persistent @a, %[[N]]
  %out = hal.buffer.allocate persistent @a, %n
  // CHECK: hal.device.variant @a
  %v = hal.device.variant @a
  // CHECK: %[[COMMANDS:.+]] = hal.command.begin @a
  %commands = hal.command.begin @a
  // CHECK: hal.command.copy %[[COMMANDS]], %[[IN]][%[[AT]]] to %[[OUT]][%[[AT]]] for %[[N]]
  hal.command.copy %commands, %in[%at] to %out[%at] for %n
  // CHECK: hal.command.barrier %[[COMMANDS]]
  hal.command.barrier %commands
  // CHECK: scalars(%[[N]] : index) bindings (%[[W]][%[[AT]] for %[[N]]], %[[OUT]][%[[AT]] for %[[N]]])
  hal.command.dispatch %commands export %v workgroups [%n, %n, %n] scratch %n
      scalars(%n : index) bindings (%w[%at for %n], %out[%at for %n])
  // CHECK: %[[DONE:.+]] = hal.fence.create
  %done = hal.fence.create
  // CHECK: hal.queue.submit @a, %[[COMMANDS]] wait(%arg1) signal(%[[DONE]])
  hal.queue.submit @a, %commands wait(%wait) signal(%done)
  // CHECK: hal.fence.await %[[DONE]]
  hal.fence.await %done
  // CHECK: hal.buffer.load %[[OUT]][%[[AT]]] : f32
  %element = hal.buffer.load %out[%at] : f32
  // CHECK: hal.tensor.create %[[OUT]][%[[AT]]] dims[%[[N]]] of ui8
  %y = hal.tensor.create %out[%at] dims [%n] of ui8
  return %y, %element : !hal.tensor, f32
}
