// RUN: ingot-opt --ingot-flow-verify --split-input-file --verify-diagnostics %s

func.func @unfused(%x: tensor<4xf32>) {
  // expected-error @+1 {{should be inside a kernel by now}}
  %y = math.exp %x : tensor<4xf32>
  return
}

// -----

func.func @untied(%x: tensor<?xf32>) -> tensor<?xf32> {
  // expected-error @+1 {{uses a tensor whose dimensions nothing states}}
  return %x : tensor<?xf32>
}
