func.func @layer(%x: tensor<?x4x4x2xf32>, %w: tensor<3x2x2x2xf32>, %b: tensor<3xf32>)
    -> (tensor<?x3x3x3xf32>, tensor<?x27xf32>, tensor<?xi32>) {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %y = tosa.conv2d %x, %w, %b, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>,
      pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<?x4x4x2xf32>, tensor<3x2x2x2xf32>, tensor<3xf32>, tensor<1xf32>, tensor<1xf32>)
      -> tensor<?x3x3x3xf32>
  %shape = tosa.const_shape {values = dense<[-1, 27]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %flat = tosa.reshape %y, %shape : (tensor<?x3x3x3xf32>, !tosa.shape<2>) -> tensor<?x27xf32>
  %most = tosa.reduce_max %flat {axis = 1 : i32} : (tensor<?x27xf32>) -> tensor<?x1xf32>
  %below = tosa.sub %flat, %most : (tensor<?x27xf32>, tensor<?x1xf32>) -> tensor<?x27xf32>
  %best = tosa.argmax %flat {axis = 1 : i32} : (tensor<?x27xf32>) -> tensor<?xi32>
  return %y, %below, %best : tensor<?x3x3x3xf32>, tensor<?x27xf32>, tensor<?xi32>
}

// Halves the distance of unsigned bytes from 128, rounding halves up.
func.func @rescale(%x: tensor<4xui8>) -> tensor<4xi8> {
  %multiplier = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
  %shift = "tosa.const"() <{values = dense<31> : tensor<1xi8>}> : () -> tensor<1xi8>
  %from = "tosa.const"() <{values = dense<-128> : tensor<1xi8>}> : () -> tensor<1xi8>
  %to = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %y = tosa.rescale %x, %multiplier, %shift, %from, %to {input_unsigned = true,
      output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = true}
      : (tensor<4xui8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<4xi8>
  return %y : tensor<4xi8>
}

func.func @branch(%x: tensor<2xf32>, %flag: tensor<i1>) -> tensor<2xf32> {
  %y = tosa.cond_if %flag : tensor<i1> -> tensor<2xf32> {
    %zeros = tosa.sub %x, %x : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    tosa.yield %zeros : tensor<2xf32>
  } else {
    %doubled = tosa.add %x, %x : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
    tosa.yield %doubled : tensor<2xf32>
  }
  return %y : tensor<2xf32>
}

tosa.variable @sum = dense<[1.0, 2.0]> : tensor<2xf32>

func.func @accumulate(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %old = tosa.variable_read @sum : tensor<2xf32>
  %new = tosa.add %old, %x : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  tosa.variable_write @sum, %new : tensor<2xf32>
  %stored = tosa.variable_read @sum : tensor<2xf32>
  return %old, %stored : tensor<2xf32>, tensor<2xf32>
}
