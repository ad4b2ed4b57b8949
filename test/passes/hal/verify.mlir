// RUN: ingot-opt %s --split-input-file --verify-diagnostics --ingot-hal-verify

// expected-error @+1 {{has no 'hal.signature'}}
func.func @unlowered() {
  return
}

// -----

// expected-error @+1 {{must signal its last argument exactly once}}
func.func @hangs(%wait: !hal.fence, %signal: !hal.fence) attributes {hal.signature = () -> ()} {
  return
}

// -----

util.initializer {
  // expected-error @+1 {{is not host code}}
  %0 = stream.join()
  util.return
}

// -----

util.initializer {
  // expected-error @+1 {{uses device @gpu, which is not declared}}
  %0 = hal.command.begin @gpu
  util.return
}

// -----

// expected-error @+1 {{which the host cannot hold}}
util.global private @weights : tensor<4xf32>
