// RUN: ingot-opt --ingot-input-pipeline --split-input-file --verify-diagnostics %s

func.func @forever(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{the call to 'forever' cannot be inlined}}
  %y = call @forever(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @elided() -> tensor<4xf32> {
  // expected-error @+1 {{this constant has no data}}
  %w = arith.constant dense_resource<missing> : tensor<4xf32>
  return %w : tensor<4xf32>
}

// -----

// expected-error @+1 {{the module has no public function to call}}
module {
  func.func private @hidden() {
    return
  }
}

// -----

func.func @rounding(%x: tensor<4xf32>) -> tensor<4xf16> {
  // expected-error @+1 {{'arith.truncf' can only round to nearest}}
  %y = arith.truncf %x toward_zero : tensor<4xf32> to tensor<4xf16>
  return %y : tensor<4xf16>
}
