// RUN: ingot-opt %s --split-input-file --ingot-vm-lower-host --verify-diagnostics | FileCheck %s

hal.device @cpu targets [#hal.target<"vmvx", "vmvx", {}>]

// CHECK-LABEL: vm.func @main(
// CHECK-SAME: %[[X:.+]]: !vm.tensor {ingot.name = "x"}, %[[WAIT:.+]]: !vm.fence, %[[SIGNAL:.+]]: !vm.fence)
// CHECK-SAME: peak_memory = [{weights = 0 : i64}], signature = (tensor<?xf32>) -> tensor<?xi8>
func.func @main(%x: !hal.tensor {ingot.name = "x"}, %wait: !hal.fence, %signal: !hal.fence)
    -> !hal.tensor attributes {hal.signature = (tensor<?xf32>) -> tensor<?xi8>,
                               stream.peak_memory = [{weights = 0 : i64}]} {
  // CHECK-DAG: %[[C0:.+]] = vm.constant 0 : i64
  // CHECK-DAG: %[[SCALE:.+]] = vm.constant 5.0{{.*}} : f32
  %c0 = arith.constant 0 : index
  %scale = arith.constant 0.5 : f16
  // CHECK: %[[N:.+]] = vm.exec tensor.dim(%[[X]]) [0]
  %n = hal.tensor.dim %x[0]
  // CHECK: %[[SOME:.+]] = vm.compute lt.i64(%[[C0]], %[[N]])
  // CHECK: vm.exec check(%[[SOME]], %[[N]]) ["{0} rows"]
  %some = arith.cmpi sgt, %n, %c0 : index
  util.check %some, "{0} rows"(%n)
  // CHECK: %[[IN:.+]] = vm.exec tensor.buffer(%[[X]])
  // CHECK: %[[OUT:.+]] = vm.exec buffer.allocate(%[[N]]) [@cpu]
  // CHECK: %[[COMMANDS:.+]] = vm.exec command.begin() [@cpu]
  %in = hal.tensor.buffer %x
  %out = hal.buffer.allocate @cpu, %n
  %commands = hal.command.begin @cpu
  // CHECK: %[[BITS:.+]] = vm.compute to_bits.f16(%[[SCALE]])
  // CHECK: vm.exec command.dispatch(%[[COMMANDS]], %[[C0]], %[[N]], %[[N]], %[[N]], %[[C0]], %[[BITS]], %[[IN]], %[[C0]], %[[N]], %[[OUT]], %[[C0]], %[[N]]) ["line [[@LINE+1]]"]
  hal.command.dispatch %commands export %c0 workgroups [%n, %n, %n] scratch %c0
      scalars(%scale : f16) bindings(%in[%c0 for %n], %out[%c0 for %n])
  // CHECK: %[[DONE:.+]] = vm.exec fence.create()
  // CHECK: vm.exec queue.submit(%[[COMMANDS]], %[[DONE]], %[[WAIT]])
  // CHECK: vm.exec fence.join(%[[SIGNAL]], %[[DONE]])
  %done = hal.fence.create
  hal.queue.submit @cpu, %commands wait(%wait) signal(%done)
  hal.queue.submit @cpu wait(%done) signal(%signal)
  // CHECK: vm.exec tensor.create(%[[OUT]], %[[C0]], %[[N]]) [5]
  %result = hal.tensor.create %out[%c0] dims [%n] of ui8
  return %result : !hal.tensor
}

// -----

// CHECK-LABEL: vm.func private @loop(%arg0: i64, %arg1: !vm.buffer) -> i64
// CHECK:   vm.jump ^[[TEST:.+]](%{{.+}}, %{{.+}} : i64, i64)
// CHECK: ^[[TEST]](%[[I:.+]]: i64, %[[SUM:.+]]: i64):
// CHECK:   %[[MORE:.+]] = vm.compute lt.i64(%[[I]], %arg0)
// CHECK:   vm.branch %[[MORE]], ^[[BODY:.+]], ^[[EXIT:.+]]
// CHECK: ^[[BODY]]:
// CHECK:   vm.exec buffer.load(%arg1, %[[I]]) [1]
// CHECK:   vm.compute wrap.i64
// CHECK:   vm.compute add.i64(%[[SUM]],
// CHECK:   vm.compute wrap.i64
// CHECK:   vm.jump ^[[TEST]]
// CHECK: ^[[EXIT]]:
// CHECK:   vm.return %[[SUM]]
func.func private @loop(%n: index, %bytes: !hal.buffer) -> i8 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i8
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> i8 {
    %byte = hal.buffer.load %bytes[%i] : i8
    %next = arith.addi %sum, %byte : i8
    scf.yield %next : i8
  }
  return %total : i8
}

// -----

// CHECK: vm.global mutable @count : i64
// CHECK: vm.global mutable @order : !vm.fence
// CHECK: vm.func private @{{.+}}() attributes {initializer}
// CHECK:   vm.exec global.store_ref(%{{.+}}) [@order]
util.global private mutable @count : i32
util.global private mutable @order : !hal.fence
util.initializer {
  %fence = hal.fence.create
  util.global.store %fence, @order : !hal.fence
  util.return
}

// -----

func.func private @wide() {
  // expected-error @+1 {{the virtual machine has no type for 'i128'}}
  %x = arith.constant 1 : i128
  return
}
