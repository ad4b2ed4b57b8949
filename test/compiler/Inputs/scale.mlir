func.func @main(%x: tensor<?x?xf32> {ingot.name = "x"}) -> tensor<?x?xf32> {
  %square = arith.mulf %x, %x : tensor<?x?xf32>
  %y = math.tanh %square : tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}
