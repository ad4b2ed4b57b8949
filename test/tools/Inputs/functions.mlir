func.func @multiply(%a: tensor<?xf32> {ingot.name = "a", ingot.dims = ["n"]},
                    %b: tensor<?xf32> {ingot.name = "b", ingot.dims = ["n"]})
    -> (tensor<?xf32> {ingot.name = "product"}) {
  %product = arith.mulf %a, %b : tensor<?xf32> loc("/layer/Mul")
  return %product : tensor<?xf32>
}

func.func @swap(%matrix: tensor<2x2xi32>, %scalar: f32) -> (f32, tensor<2x2xi32>) {
  return %scalar, %matrix : f32, tensor<2x2xi32>
}
