func.func @main(%x: tensor<4xf32> {iree.abi.affinity = #hal.device.promise<@device_a>})
    -> (tensor<4xf32> {iree.abi.affinity = #hal.device.promise<@device_a>}) {
  %first = arith.constant dense<[0.0, 1.0, 2.0, 3.0]> : tensor<4xf32>
  %a = arith.mulf %x, %first : tensor<4xf32>
  %there = flow.tensor.transfer %a : tensor<4xf32> to #hal.device.promise<@device_b>
  %second = arith.constant dense<[4.0, 5.0, 6.0, 7.0]> : tensor<4xf32>
  %b = arith.mulf %there, %second : tensor<4xf32>
  %back = flow.tensor.transfer %b : tensor<4xf32> to #hal.device.promise<@device_a>
  return %back : tensor<4xf32>
}
