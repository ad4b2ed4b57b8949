// A loop with two exits, in a function that must be inlined.
func.func private @double_until(%x: tensor<?xf32>, %limit: f32, %most: i32) -> (tensor<?xf32>, i32) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  cf.br ^test(%x, %zero : tensor<?xf32>, i32)
^test(%y: tensor<?xf32>, %steps: i32):
  %first = tensor.extract %y[%c0] : tensor<?xf32>
  %enough = arith.cmpf oge, %first, %limit : f32
  cf.cond_br %enough, ^done(%y, %steps : tensor<?xf32>, i32), ^step
^step:
  %doubled = arith.addf %y, %y : tensor<?xf32>
  %next = arith.addi %steps, %one : i32
  %spent = arith.cmpi sge, %next, %most : i32
  cf.cond_br %spent, ^gave_up, ^test(%doubled, %next : tensor<?xf32>, i32)
^gave_up:
  %negated = arith.negf %doubled : tensor<?xf32>
  return %negated, %next : tensor<?xf32>, i32
^unreachable:
  cf.br ^done(%x, %zero : tensor<?xf32>, i32)
^done(%result: tensor<?xf32>, %count: i32):
  return %result, %count : tensor<?xf32>, i32
}

func.func @loop(%x: tensor<?xf32>, %limit: f32, %most: i32) -> (tensor<?xf32>, i32) {
  %y, %steps = call @double_until(%x, %limit, %most)
      : (tensor<?xf32>, f32, i32) -> (tensor<?xf32>, i32)
  return %y, %steps : tensor<?xf32>, i32
}

func.func @switch(%x: tensor<2xf32>, %which: i32) -> tensor<2xf32> {
  cf.switch %which : i32, [default: ^same, -1: ^negate, 7: ^square]
^same:
  return %x : tensor<2xf32>
^negate:
  %negated = arith.negf %x : tensor<2xf32>
  return %negated : tensor<2xf32>
^square:
  %squared = arith.mulf %x, %x : tensor<2xf32>
  return %squared : tensor<2xf32>
}

func.func @pack(%x: tensor<?x7xf32>) -> (tensor<3x?x2x3xf32>, tensor<?x7xf32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %padding = arith.constant -1.0 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x7xf32>
  %tiles = arith.ceildivsi %rows, %c2 : index
  %empty = tensor.empty(%tiles) : tensor<3x?x2x3xf32>
  %packed = linalg.pack %x padding_value(%padding : f32) outer_dims_perm = [1, 0]
      inner_dims_pos = [0, 1] inner_tiles = [2, 3] into %empty
      : tensor<?x7xf32> -> tensor<3x?x2x3xf32>
  %negated = arith.negf %packed : tensor<3x?x2x3xf32>
  %unpacked = linalg.unpack %negated outer_dims_perm = [1, 0] inner_dims_pos = [0, 1]
      inner_tiles = [2, 3] into %x : tensor<3x?x2x3xf32> -> tensor<?x7xf32>
  return %packed, %unpacked : tensor<3x?x2x3xf32>, tensor<?x7xf32>
}

!square = tensor<3x3xf32>
func.func @named(%a: !square, %b: !square, %v: tensor<3xf32>)
    -> (!square, !square, !square, tensor<3xf32>, tensor<3xf32>) {
  %mapped = linalg.map { arith.subf } ins(%a, %b : !square, !square) outs(%a : !square)
  %larger = linalg.elementwise kind=#linalg.elementwise_kind<max_signed>
      ins(%a, %b : !square, !square) outs(%a : !square) -> !square
  %product = linalg.contract indexing_maps = [affine_map<(i, j, k) -> (k, i)>,
      affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>]
      ins(%a, %b : !square, !square) outs(%b : !square) -> !square
  %sums = linalg.reduce { arith.addf } ins(%a : !square) outs(%v : tensor<3xf32>) dimensions = [0]
  %applied = linalg.matvec ins(%a, %v : !square, tensor<3xf32>) outs(%v : tensor<3xf32>)
      -> tensor<3xf32>
  return %mapped, %larger, %product, %sums, %applied
      : !square, !square, !square, tensor<3xf32>, tensor<3xf32>
}

func.func @regions(%a: tensor<?x3xf32>, %v: tensor<3xf32>) -> (tensor<?x3xf32>, tensor<3xf32>) {
  %rows = linalg.broadcast ins(%v : tensor<3xf32>) outs(%a : tensor<?x3xf32>) dimensions = [0]
  %products = linalg.map { arith.mulf } ins(%a, %rows : tensor<?x3xf32>, tensor<?x3xf32>)
                                        outs(%a : tensor<?x3xf32>)
  %largest = linalg.reduce { arith.maximumf } ins(%products : tensor<?x3xf32>)
                                              outs(%v : tensor<3xf32>) dimensions = [0]
  return %products, %largest : tensor<?x3xf32>, tensor<3xf32>
}

func.func @gather(%x: tensor<4x3x5xf32>, %at: tensor<2x2xi32>)
    -> (tensor<2x3xf32>, tensor<2x1x3x1xf32>, tensor<4x3x5xf32>) {
  %dropped = tensor.gather %x[%at] gather_dims([0, 2])
      : (tensor<4x3x5xf32>, tensor<2x2xi32>) -> tensor<2x3xf32>
  %kept = tensor.gather %x[%at] gather_dims([0, 2])
      : (tensor<4x3x5xf32>, tensor<2x2xi32>) -> tensor<2x1x3x1xf32>
  %negated = arith.negf %dropped : tensor<2x3xf32>
  %y = tensor.scatter %negated into %x[%at] scatter_dims([0, 2]) unique
      : (tensor<2x3xf32>, tensor<4x3x5xf32>, tensor<2x2xi32>) -> tensor<4x3x5xf32>
  return %dropped, %kept, %y : tensor<2x3xf32>, tensor<2x1x3x1xf32>, tensor<4x3x5xf32>
}

func.func @swap_rows(%x: tensor<?x?xf32>, %from: tensor<?x1xindex>, %to: tensor<?x1xindex>)
    -> tensor<?x?xf32> {
  %rows = tensor.gather %x[%from] gather_dims([0])
      : (tensor<?x?xf32>, tensor<?x1xindex>) -> tensor<?x1x?xf32>
  %y = tensor.scatter %rows into %x[%to] scatter_dims([0]) unique
      : (tensor<?x1x?xf32>, tensor<?x?xf32>, tensor<?x1xindex>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

func.func @winograd(%x: tensor<1x4x4x2xf32>, %w: tensor<3x3x3x2xf32>, %y: tensor<1x2x2x3xf32>)
    -> tensor<1x2x2x3xf32> {
  %w0 = tensor.empty() : tensor<4x4x2x3xf32>
  %u = linalg.winograd_filter_transform fmr(F_2_3) ins(%w : tensor<3x3x3x2xf32>)
      outs(%w0 : tensor<4x4x2x3xf32>) -> tensor<4x4x2x3xf32>
  %x0 = tensor.empty() : tensor<4x4x1x1x1x2xf32>
  %v = linalg.winograd_input_transform fmr(F_2_3) ins(%x : tensor<1x4x4x2xf32>)
      outs(%x0 : tensor<4x4x1x1x1x2xf32>) -> tensor<4x4x1x1x1x2xf32>
  %us = tensor.collapse_shape %u [[0, 1], [2], [3]] : tensor<4x4x2x3xf32> into tensor<16x2x3xf32>
  %vs = tensor.collapse_shape %v [[0, 1], [2, 3, 4], [5]]
      : tensor<4x4x1x1x1x2xf32> into tensor<16x1x2xf32>
  %zeros = arith.constant dense<0.0> : tensor<16x1x3xf32>
  %ms = linalg.batch_matmul ins(%vs, %us : tensor<16x1x2xf32>, tensor<16x2x3xf32>)
      outs(%zeros : tensor<16x1x3xf32>) -> tensor<16x1x3xf32>
  %m = tensor.expand_shape %ms [[0, 1], [2, 3, 4], [5]] output_shape [4, 4, 1, 1, 1, 3]
      : tensor<16x1x3xf32> into tensor<4x4x1x1x1x3xf32>
  %r = linalg.winograd_output_transform fmr(F_2_3) ins(%m : tensor<4x4x1x1x1x3xf32>)
      outs(%y : tensor<1x2x2x3xf32>) -> tensor<1x2x2x3xf32>
  return %r : tensor<1x2x2x3xf32>
}

func.func @angles() -> (tensor<4xf32>, f64) {
  %y = arith.constant dense<[0.0, 0.0, -0.0, 1.0]> : tensor<4xf32>
  %x = arith.constant dense<[0.0, -0.0, -0.0, 0.0]> : tensor<4xf32>
  %angles = math.atan2 %y, %x : tensor<4xf32>
  %zero = arith.constant 0.0 : f64
  %angle = math.atan2 %zero, %zero : f64
  return %angles, %angle : tensor<4xf32>, f64
}

ml_program.global private mutable @total(dense<[1.0, 2.0]> : tensor<2xf32>) : tensor<2xf32>
ml_program.global private @rate(dense<3.0> : tensor<2xf32>) : tensor<2xf32>

func.func @grow() -> tensor<2xf32> {
  %rate = ml_program.global_load_const @rate : tensor<2xf32>
  %old = ml_program.global_load @total : tensor<2xf32>
  %new = arith.mulf %old, %rate : tensor<2xf32>
  ml_program.global_store @total = %new : tensor<2xf32>
  %stored = ml_program.global_load @total : tensor<2xf32>
  return %stored : tensor<2xf32>
}
