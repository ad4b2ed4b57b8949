// RUN: ingot-opt %s --split-input-file --verify-diagnostics

func.func @two_devices(%x: !stream.resource<@a>, %n: index) {
  // expected-error @+1 {{mixes resources on @a and @b}}
  %0 = stream.dispatch @k(%x) sizes [%n] : (!stream.resource<@a>) -> !stream.resource<@b>
  return
}

// -----

func.func @missing_size() {
  // expected-error @+1 {{has 0 sizes for 1 results}}
  %0 = stream.dispatch @k() sizes [] : () -> !stream.resource<@a>
  return
}

// -----

func.func @missing_input(%n: index) {
  // expected-error @+1 {{updates input 0, but has 0}}
  %0 = stream.dispatch @k() sizes [%n] updates [0] : () -> !stream.resource<@a>
  return
}

// -----

func.func @missing_dim(%x: !stream.resource<@a>) {
  // expected-error @+1 {{has 0 dims, but its type has 1 dynamic ones}}
  %0 = stream.export %x : !stream.resource<@a> -> tensor<?xf32>
  return
}

// -----

func.func @host_code_in_submission() {
  %0 = stream.submit @a {
    // expected-error @+1 {{runs on the host, so it cannot be part of a submission}}
    %c0 = arith.constant 0 : index
  }
  return
}

// -----

func.func @wrong_queue(%x: !stream.resource<@a>) {
  %0 = stream.submit @b {
    // expected-error @+1 {{writes to @a in a submission to @b}}
    stream.command.dispatch @k() writes(%x) : !stream.resource<@a>
  }
  return
}

// -----

func.func @transfer_among_commands(%x: !stream.resource<@a>, %y: !stream.resource<@b>) {
  %0 = stream.submit @b {
    // expected-error @+1 {{is a transfer, so it needs a submission to itself}}
    stream.command.copy %x to %y : !stream.resource<@a> -> !stream.resource<@b>
    stream.command.barrier
  }
  return
}
