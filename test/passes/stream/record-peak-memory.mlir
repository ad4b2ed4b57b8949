// RUN: ingot-opt %s --ingot-stream-record-peak-memory | FileCheck %s

!a = !stream.resource<@a>
!b = !stream.resource<@b>
#cpu = #hal.target<"vmvx", "vmvx", {}>
hal.device @a targets [#cpu]
hal.device @b targets [#cpu]

util.global private @kept : !a
util.global private @packed : !a
util.initializer {
  %c64 = arith.constant 64 : index
  %kept = stream.pool [0 for 1000] : !a
  %released = stream.pool [1024 for 5000] : !a
  %temporary = stream.alloc transient %c64 : !a
  %packed = stream.alloc constant %c64 : !a
  util.global.store %kept, @kept : !a
  util.global.store %packed, @packed : !a
  util.return
}

// CHECK: @per_device{{.+}}stream.peak_memory = [
// CHECK-SAME: {inputs = 0 : i64, outputs = 4294967296 : i64, transients = 8589934592 : i64, weights = 1064 : i64},
// CHECK-SAME: {formula = "4*n + 2*n^2*x[1]", outputs = 0 : i64, weights = 0 : i64}]
func.func @per_device(%x: tensor<?x?xf32> {ingot.name = "x", ingot.dims = ["n", ""]}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %large = arith.constant 4294967296 : index
  %0 = stream.alloc transient %large : !a
  %1 = stream.alloc transient %large : !a
  %2 = stream.alloc external %large : !a

  %n = tensor.dim %x, %c0 : tensor<?x?xf32>
  %m = tensor.dim %x, %c1 : tensor<?x?xf32>
  %row = arith.muli %n, %c4 : index
  %area = arith.muli %row, %m : index
  %volume = arith.muli %area, %n : index
  %half = arith.divsi %volume, %c2 : index
  %3 = stream.import %x size %row : tensor<?x?xf32> -> !b
  %4 = stream.alloc transient %half : !b
  return
}

// CHECK: @in_a_loop{{.+}}stream.peak_memory = [{inputs = 0 : i64, outputs = 0 : i64, weights = 1064 : i64},
func.func @in_a_loop(%n: index) {
  %c4 = arith.constant 4 : index
  scf.for %i = %c4 to %n step %c4 {
    %0 = stream.alloc transient %c4 : !a
  }
  return
}
