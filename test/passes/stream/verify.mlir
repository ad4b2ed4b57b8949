// RUN: ingot-opt %s --split-input-file --verify-diagnostics --ingot-stream-verify

func.func @unplanned(%n: index) {
  // expected-error @+1 {{has not been given memory}}
  %0 = stream.empty size %n : !stream.resource<@a>
  return
}

// -----

func.func @forgotten() {
  %entry = stream.entry
  // expected-error @+1 {{is never waited for}}
  %0 = stream.submit @a after(%entry) {}
  stream.exit after(%entry)
  return
}

// -----

func.func @too_early() {
  // expected-error @+1 {{does not wait for the caller}}
  %0 = stream.submit @a {}
  stream.exit after(%0)
  return
}

// -----

func.func @unknown_kernel(%x: !stream.resource<@a>) {
  %0 = stream.submit @a {
    // expected-error @+1 {{names @missing, which is not a kernel}}
    stream.command.dispatch @missing() writes(%x) : !stream.resource<@a>
  }
  return
}

// -----

func.func @never_completes() {
  // expected-error @+1 {{must follow a stream.exit}}
  return
}
