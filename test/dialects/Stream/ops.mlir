// RUN: ingot-opt %s | ingot-opt | FileCheck %s
// RUN: ingot-opt %s --canonicalize | FileCheck %s --check-prefix=FOLD

!a = !stream.resource<@a>
!b = !stream.resource<@b>

// CHECK-LABEL: @values
func.func @values(%x: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  // CHECK: stream.import %arg0 size %arg1 : tensor<?xf32> -> !stream.resource<@a>
  %in = stream.import %x size %n : tensor<?xf32> -> !a
  // CHECK: stream.constant(dense<1> : tensor<i8>)
  %c = stream.constant(dense<1> : tensor<i8>) : !a
  // CHECK: stream.empty size %arg1
  %e = stream.empty size %n : !a
  // CHECK: stream.dispatch @k({{.+}})[%arg1 : index] sizes[%arg1, %arg1] updates [2, -1] reuses [-1, 0]
  %r:2 = stream.dispatch @k(%in, %c, %e)[%n : index] sizes [%n, %n] updates [2, -1] reuses [-1, 0]
      : (!a, !a, !a) -> (!a, !a)
  // CHECK: stream.size
  // FOLD: stream.clone %{{.+}} size %arg1
  %size = stream.size %r#1 : !a
  // CHECK: stream.clone {{.+}} : !stream.resource<@a> -> !stream.resource<@b>
  %moved = stream.clone %r#1 size %size : !a -> !b
  // CHECK: stream.load %{{.+}}[%arg1] : !stream.resource<@b> -> index
  %count = stream.load %moved[%n] : !b -> index
  // CHECK: stream.export %{{.+}} dims[%{{.+}}]
  %y = stream.export %moved dims [%count] : !b -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: @commands
func.func @commands(%n: index) {
  // CHECK: %[[ENTRY:.+]] = stream.entry
  %entry = stream.entry
  // CHECK: stream.pool[0 for 64]
  %pool = stream.pool [0 for 64] : !a
  // CHECK: stream.alloc transient %arg0
  %arena = stream.alloc transient %n : !a
  // CHECK: stream.view %{{.+}}[%arg0 for %arg0]
  %part = stream.view %arena[%n for %n] : !a
  // CHECK: stream.submit @a after(%[[ENTRY]]) {
  // CHECK-NEXT: stream.command.copy
  // CHECK-NEXT: stream.command.barrier
  // CHECK-NEXT: stream.command.dispatch @k(%{{.+}}) writes(%{{.+}}) : !stream.resource<@a>
  // CHECK-NEXT: }
  %done = stream.submit @a after(%entry) {
    stream.command.copy %pool to %part : !a -> !a
    stream.command.barrier
    stream.command.dispatch @k(%pool) writes(%part) : !a
  }
  // CHECK: stream.join
  // FOLD-NOT: stream.join
  // FOLD: stream.await
  %same = stream.join(%done, %done)
  // CHECK: stream.await
  stream.await %same
  // CHECK: stream.exit after
  stream.exit after(%same)
  return
}
