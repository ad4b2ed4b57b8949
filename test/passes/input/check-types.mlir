// RUN: ingot-opt --ingot-input-check-types --split-input-file --verify-diagnostics %s

// expected-error @+1 {{give the tensor a rank}}
func.func @unranked(%x: tensor<*xf32>) {
  return
}

// -----

// expected-error @+1 {{write the program on tensors}}
func.func @buffer(%x: memref<4xf32>) {
  return
}

// -----

// expected-error @+1 {{elements may be i1, i8}}
func.func @complex(%x: tensor<4xcomplex<f32>>) {
  return
}

// -----

// expected-error @+1 {{its size does not fit in 64 bits}}
func.func @huge(%x: tensor<4294967296x4294967296xf32>) {
  return
}
