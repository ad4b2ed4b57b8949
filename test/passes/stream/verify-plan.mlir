// RUN: ingot-opt %s --split-input-file --verify-diagnostics \
// RUN:   --pass-pipeline='builtin.module(func.func(ingot-stream-verify-plan))'

!a = !stream.resource<@a>
func.func @reuse_after_a_barrier(%n: index) {
  %zero = arith.constant 0 : index
  %both = arith.addi %n, %n : index
  %arena = stream.alloc transient %both : !a
  %x = stream.view %arena[%zero for %n] : !a
  %y = stream.view %arena[%n for %n] : !a
  %z = stream.view %arena[%zero for %n] : !a
  %done = stream.submit @a {
    stream.command.dispatch @make() writes(%x) : !a
    stream.command.barrier
    stream.command.dispatch @step(%x) writes(%y) : !a
    stream.command.barrier
    stream.command.dispatch @step(%y) writes(%z) : !a
  }
  stream.exit after(%done)
  return
}

// -----

!a = !stream.resource<@a>
func.func @overlap_only_at_large_extents(%n: index) {
  %zero = arith.constant 0 : index
  %fixed = arith.constant 256 : index
  %size = arith.addi %n, %fixed : index
  %arena = stream.alloc transient %size : !a
  %x = stream.view %arena[%zero for %n] : !a
  %y = stream.view %arena[%fixed for %n] : !a
  %done = stream.submit @a {
    // expected-note @+1 {{the other use is here}}
    stream.command.dispatch @make() writes(%x) : !a
    // expected-error @+1 {{uses bytes that another value is still using}}
    stream.command.dispatch @make() writes(%y) : !a
  }
  stream.exit after(%done)
  return
}

// -----

!a = !stream.resource<@a>
func.func @reuse_too_soon(%n: index) {
  %zero = arith.constant 0 : index
  %arena = stream.alloc transient %n : !a
  %out = stream.alloc external %n : !a
  %x = stream.view %arena[%zero for %n] : !a
  %y = stream.view %arena[%zero for %n] : !a
  %done = stream.submit @a {
    stream.command.dispatch @make() writes(%x) : !a
    stream.command.barrier
    // expected-note @+1 {{the other use is here}}
    stream.command.dispatch @make() writes(%y) : !a
    stream.command.barrier
    // expected-error @+1 {{uses a value whose bytes went to another}}
    stream.command.dispatch @step(%x) writes(%out) : !a
  }
  stream.exit after(%done)
  return
}

// -----

!a = !stream.resource<@a>
func.func @past_the_arena() {
  %n = arith.constant 64 : index
  %arena = stream.alloc transient %n : !a
  %x = stream.view %arena[%n for %n] : !a
  %done = stream.submit @a {
    // expected-error @+1 {{uses bytes 64 to 128 of an arena of 64}}
    stream.command.dispatch @make() writes(%x) : !a
  }
  return
}

// -----

!a = !stream.resource<@a>
func.func @no_barrier(%n: index) {
  %x = stream.alloc transient %n : !a
  %y = stream.alloc transient %n : !a
  %done = stream.submit @a {
    // expected-note @+1 {{the other use is here}}
    stream.command.dispatch @make() writes(%x) : !a
    // expected-error @+1 {{reads memory that may not be written yet}}
    stream.command.dispatch @step(%x) writes(%y) : !a
  }
  return
}

// -----

!a = !stream.resource<@a>
func.func @read_before_the_write(%n: index) {
  %x = stream.alloc transient %n {stream.undefined} : !a
  %y = stream.alloc transient %n : !a
  %done = stream.submit @a {
    // expected-note @+1 {{the other use is here}}
    stream.command.dispatch @step(%x) writes(%y) : !a
    stream.command.barrier
    // expected-error @+1 {{writes a value after it was read}}
    stream.command.dispatch @make() writes(%x) : !a
  }
  return
}

// -----

!a = !stream.resource<@a>
!b = !stream.resource<@b>
func.func @update_during_a_transfer(%n: index) {
  %x = stream.alloc transient %n : !a
  %y = stream.alloc transient %n : !b
  %made = stream.submit @a { stream.command.dispatch @make() writes(%x) : !a }
  // expected-note @+1 {{the other use is here}}
  %sent = stream.submit @b after(%made) { stream.command.copy %x to %y : !a -> !b }
  // expected-error @+1 {{writes memory that may still be in use}}
  %done = stream.submit @a after(%made) { stream.command.dispatch @step(%x) writes(%x) : !a }
  return
}

// -----

!a = !stream.resource<@a>
func.func @readback_without_a_wait(%t: tensor<4xi32>, %n: index) {
  // expected-note @+1 {{the other use is here}}
  %x = stream.import %t size %n : tensor<4xi32> -> !a
  // expected-error @+1 {{reads memory that may not be written yet}}
  %element = stream.load %x[%n] : !a -> i32
  return
}

// -----

!a = !stream.resource<@a>
func.func @writes_an_argument(%t: tensor<4xi32>, %n: index) {
  %entry = stream.entry
  %x = stream.import %t size %n : tensor<4xi32> -> !a
  // expected-error @+1 {{writes over a constant, a global or a caller's argument}}
  %done = stream.submit @a after(%entry) { stream.command.dispatch @make() writes(%x) : !a }
  return
}

// -----

!a = !stream.resource<@a>
func.func @ends_too_soon(%n: index) {
  %entry = stream.entry
  %x = stream.alloc transient %n : !a
  // expected-note @+1 {{the other use is here}}
  %done = stream.submit @a after(%entry) { stream.command.dispatch @make() writes(%x) : !a }
  // expected-error @+1 {{does not wait for all the work before it}}
  stream.exit after(%entry)
  return
}

// -----

!a = !stream.resource<@a>
util.global private mutable @state : !a
func.func @next_call_is_not_told(%n: index) {
  %x = stream.alloc variable %n : !a
  // expected-note @+1 {{the other use is here}}
  %done = stream.submit @a { stream.command.dispatch @make() writes(%x) : !a }
  util.global.store %x, @state : !a
  // expected-error @+1 {{lets the next call start while a variable is in use}}
  stream.exit after(%done)
  return
}

// -----

!a = !stream.resource<@a>
func.func @never_written(%n: index) {
  %empty = stream.alloc transient %n {stream.undefined} : !a
  %x = stream.alloc transient %n : !a
  %y = stream.alloc external %n : !a
  %done = stream.submit @a {
    stream.command.dispatch @step(%empty) writes(%y) : !a
    // expected-error @+1 {{reads memory that nothing has written}}
    stream.command.dispatch @step(%x) writes(%y) : !a
  }
  stream.exit after(%done)
  return
}

// -----

!a = !stream.resource<@a>
func.func @sizes_that_only_huge_extents_allow(%n: index) {
  %zero = arith.constant 0 : index
  %skipped = arith.constant 100000 : index
  %size = arith.subi %n, %skipped : index
  %arena = stream.alloc transient %size : !a
  %x = stream.view %arena[%zero for %size] : !a
  %y = stream.view %arena[%zero for %size] : !a
  %done = stream.submit @a {
    // expected-note @+1 {{the other use is here}}
    stream.command.dispatch @make() writes(%x) : !a
    // expected-error @+1 {{uses bytes that another value is still using}}
    stream.command.dispatch @make() writes(%y) : !a
  }
  stream.exit after(%done)
  return
}
