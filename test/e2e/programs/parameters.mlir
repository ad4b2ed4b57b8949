util.global private @w = #flow.parameter.named<"model"::"layer.weight"> : tensor<5x20xf32>
util.global private @b = #stream.parameter.named<"model"::"biais é"> : tensor<20xf32>
util.global private mutable @count = #flow.parameter.named<"start"> : tensor<1xi32>

func.func @main(%x: tensor<1x5xf32>) -> (tensor<1x20xf32>, tensor<20xf32>, tensor<1xi32>) {
  %w = util.global.load @w : tensor<5x20xf32>
  %b = util.global.load @b : tensor<20xf32>
  %row = tensor.expand_shape %b [[0, 1]] output_shape [1, 20] : tensor<20xf32> into tensor<1x20xf32>
  %y = linalg.matmul ins(%x, %w : tensor<1x5xf32>, tensor<5x20xf32>) outs(%row : tensor<1x20xf32>)
      -> tensor<1x20xf32>
  %count = util.global.load @count : tensor<1xi32>
  %doubled = arith.addi %count, %count : tensor<1xi32>
  util.global.store %doubled, @count : tensor<1xi32>
  return %y, %b, %doubled : tensor<1x20xf32>, tensor<20xf32>, tensor<1xi32>
}
