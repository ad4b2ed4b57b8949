// RUN: ingot-opt --ingot-global-verify --split-input-file --verify-diagnostics %s

func.func @softmax(%x: tensor<4xf32>) {
  // expected-error @+1 {{should have been decomposed}}
  %p = nn.softmax %x axis 0 : tensor<4xf32>
  return
}

// -----

func.func @untied(%x: tensor<?xf32>) -> tensor<?xf32> {
  // expected-error @+1 {{uses a tensor whose shape nothing states}}
  return %x : tensor<?xf32>
}
