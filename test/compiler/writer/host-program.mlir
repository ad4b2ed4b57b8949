// RUN: ingot-compile %s --compile-from=hal -o %t.ingot
// RUN: ingot-compile %s --compile-from=hal -o %t.again.ingot
// RUN: cmp %t.ingot %t.again.ingot
// RUN: ingot-run %t.ingot --input=i8=0 | FileCheck %s --check-prefix=EVEN
// RUN: ingot-run %t.ingot --input=i8=101 | FileCheck %s --check-prefix=ODD
// RUN: not ingot-run %t.ingot --input=i8=-3 2>&1 | FileCheck %s --check-prefix=NEGATIVE

// Two constants swap places once for each step. One of them is copied into a new buffer each time.

// EVEN: 2xi32=1 2
// ODD: 2xi32=3 4
// NEGATIVE: cannot take -3 steps

#vmvx = #hal.target<"vmvx", "vmvx", {}>
hal.device @cpu targets [#vmvx]
hal.executable @kernels for @cpu {
  hal.variant @vmvx target #vmvx attributes {format = "vmvx"} {
  ^empty:
  }
}
hal.constant_pool size 128 offsets [0, 64]
    values [dense<[1, 2]> : tensor<2xi32>, dense<[3, 4]> : tensor<2xi32>]

util.global private @second : !hal.buffer
util.initializer {
  %second = hal.buffer.constant @cpu[64 for 8]
  util.global.store %second, @second : !hal.buffer
  util.return
}

func.func @main(%count: !hal.tensor, %wait: !hal.fence, %signal: !hal.fence) -> !hal.tensor
    attributes {hal.signature = (tensor<i8>) -> tensor<2xi32>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  hal.fence.await %wait
  %buffer = hal.tensor.buffer %count
  %offset = hal.tensor.offset %count
  %byte = hal.buffer.load %buffer[%offset] : i8
  %steps = arith.index_cast %byte : i8 to index
  %valid = arith.cmpi sge, %steps, %c0 : index
  util.check %valid, "cannot take {0} steps"(%steps)

  %first = hal.buffer.constant @cpu[0 for 8]
  %second = util.global.load @second : !hal.buffer
  %last:3 = scf.for %i = %c0 to %steps step %c1 iter_args(%a = %first, %b = %second, %ready = %wait)
      -> (!hal.buffer, !hal.buffer, !hal.fence) {
    %copy = hal.buffer.allocate @cpu, %c8
    %commands = hal.command.begin @cpu
    hal.command.copy %commands, %b[%c0] to %copy[%c0] for %c8
    %done = hal.fence.create
    hal.queue.submit @cpu, %commands wait(%ready) signal(%done)
    scf.yield %copy, %a, %done : !hal.buffer, !hal.buffer, !hal.fence
  }
  hal.queue.submit @cpu wait(%last#2) signal(%signal)
  %result = hal.tensor.create %last#0[%c0] dims [%c2] of i32
  return %result : !hal.tensor
}
