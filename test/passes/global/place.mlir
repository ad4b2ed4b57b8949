// RUN: ingot-opt %s --split-input-file --ingot-global-place | FileCheck %s

!t = tensor<4xf32>
#cpu = #hal.target<"vmvx", "vmvx", {}>
hal.device @a targets [#cpu]
hal.device @b targets [#cpu]

// CHECK: util.global private @w on @b
// CHECK: util.global private @w.a on @a
// CHECK: util.initializer
// CHECK-DAG: %[[ON_A:.+]] = arith.constant {affinity = @a}
// CHECK-DAG: %[[ON_B:.+]] = arith.constant {affinity = @b}
// CHECK-DAG: util.global.store %[[ON_A]], @w.a :
// CHECK-DAG: util.global.store %[[ON_B]], @w :
util.global private @w : !t
util.initializer {
  %0 = arith.constant dense<1.0> : !t
  util.global.store %0, @w : !t
  util.return
}

// CHECK-LABEL: @global_on_both
// CHECK-SAME: (%[[X:.+]]: {{.+}} {ingot.affinity = @a}) -> (tensor<4xf32> {ingot.affinity = @b})
// CHECK-NEXT: %[[W_B:.+]] = util.global.load @w :
// CHECK-NEXT: %[[W_A:.+]] = util.global.load @w.a :
// CHECK-NEXT: %[[Y:.+]] = arith.mulf %[[X]], %[[W_A]] {affinity = @a}
// CHECK-NEXT: %[[MOVED:.+]] = flow.tensor.transfer %[[Y]] {{.+}} to @b
// CHECK-NEXT: arith.mulf %[[W_B]], %[[MOVED]] {affinity = @b}
func.func @global_on_both(%x: !t) -> !t {
  %w = util.global.load @w : !t
  %y = arith.mulf %x, %w : !t
  %moved = flow.tensor.transfer %y : !t to @b
  %z = arith.mulf %w, %moved : !t
  return %z : !t
}

// CHECK-LABEL: @explicit_operand_wins
// CHECK-SAME: (%[[X:[^:]+]]: {{.+}}, %[[Y:[^:]+]]:
// CHECK-NEXT: %[[MOVED:.+]] = flow.tensor.transfer %[[X]] {{.+}} to @b
// CHECK-NEXT: %[[Z:.+]] = arith.mulf %[[MOVED]], %[[Y]] {affinity = @b}
// CHECK-NEXT: %[[BACK:.+]] = flow.tensor.transfer %[[Z]] {{.+}} to @a
// CHECK-NEXT: return %[[BACK]]
func.func @explicit_operand_wins(%x: !t, %y: !t {ingot.affinity = @b}) -> (!t {ingot.affinity = @a}) {
  %z = arith.mulf %x, %y : !t
  return %z : !t
}

// CHECK-LABEL: @constant_work_follows_its_users
// CHECK-NOT: flow.tensor.transfer
// CHECK-DAG: math.exp {{.+}} {affinity = @a}
// CHECK-DAG: math.exp {{.+}} {affinity = @b}
// CHECK-NOT: flow.tensor.transfer
// CHECK: return
func.func @constant_work_follows_its_users(%x: !t, %y: !t {ingot.affinity = @b}) -> (!t, !t) {
  %c = arith.constant dense<1.0> : !t
  %d = math.exp %c : !t
  %here = arith.mulf %d, %x : !t
  %there = arith.mulf %d, %y : !t
  %same = flow.tensor.transfer %there : !t to @b
  return %here, %same : !t, !t
}

// CHECK-LABEL: @gathered_tensor_is_transferred
// CHECK: %[[MOVED:.+]] = flow.tensor.transfer {{.+}} to @b
// CHECK: tensor.extract %[[MOVED]]
func.func @gathered_tensor_is_transferred(%table: !t, %y: !t {ingot.affinity = @b}) -> !t {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%y : !t) {
  ^bb0(%old: f32):
    %i = linalg.index 0 : index
    %element = tensor.extract %table[%i] : !t
    linalg.yield %element : f32
  } -> !t
  return %r : !t
}

// CHECK-LABEL: @loop_stays_on_one_device
// CHECK-NEXT: flow.tensor.transfer {{.+}} to @b
// CHECK-NOT: flow.tensor.transfer
// CHECK: return
func.func @loop_stays_on_one_device(%x: !t, %y: !t {ingot.affinity = @b}) -> !t {
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %r = scf.for %i = %c1 to %c9 step %c1 iter_args(%v = %x) -> !t {
    %0 = arith.mulf %v, %v : !t
    %1 = arith.mulf %0, %y : !t
    scf.yield %1 : !t
  }
  return %r : !t
}

// -----

!t = tensor<4xf32>
#cpu = #hal.target<"vmvx", "vmvx", {}>
// CHECK-NOT: ingot.place
module attributes {ingot.place = [["/head/*", @b], ["*/Cos", @a]]} {
  hal.device @a targets [#cpu]
  hal.device @b targets [#cpu]

  // CHECK-LABEL: @last_rule_counts
  // CHECK-NEXT: math.exp {{.+}} {affinity = @a}
  // CHECK-NEXT: flow.tensor.transfer {{.+}} to @b
  // CHECK-NEXT: math.sin {{.+}} {affinity = @b}
  // CHECK-NEXT: math.tan {{.+}} {affinity = @b}
  // CHECK-NEXT: flow.tensor.transfer {{.+}} to @a
  // CHECK-NEXT: math.cos {{.+}} {affinity = @a}
  func.func @last_rule_counts(%x: !t) -> !t {
    %0 = math.exp %x : !t loc("/body/Exp")
    %1 = math.sin %0 : !t loc("/head/Sin")
    %2 = math.tan %1 : !t loc("/tail/Tan")
    %3 = math.cos %2 : !t loc("/head/Cos")
    return %3 : !t
  }
}

// -----

hal.device @only targets [#hal.target<"vmvx", "vmvx", {}>]

// CHECK-LABEL: @one_device
// CHECK-NEXT: return
func.func @one_device(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = flow.tensor.transfer %x : tensor<4xf32> to @only
  return %y : tensor<4xf32>
}
