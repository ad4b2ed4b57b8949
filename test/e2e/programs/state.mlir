// Globals of dynamic shape, and donated arguments.

util.global private mutable @log {ingot.dims = ["batch", "", ""]} : tensor<?x?x64xf32>

func.func private @sum(%log: tensor<?x?x64xf32>) -> tensor<?x64xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %batch = tensor.dim %log, %c0 : tensor<?x?x64xf32>
  %empty = tensor.empty(%batch) : tensor<?x64xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x64xf32>) -> tensor<?x64xf32>
  %sums = linalg.reduce { arith.addf } ins(%log : tensor<?x?x64xf32>)
      outs(%zeros : tensor<?x64xf32>) dimensions = [1]
  return %sums : tensor<?x64xf32>
}

// Gives the sums before and after. The first is computed last, from a value that is out of date.
func.func @append(%x: tensor<?x?x64xf32> {ingot.dims = ["batch", "", ""]})
    -> (tensor<?x64xf32>, tensor<?x64xf32>) {
  %old = util.global.load @log : tensor<?x?x64xf32>
  %new = tensor.concat dim(1) %old, %x
      : (tensor<?x?x64xf32>, tensor<?x?x64xf32>) -> tensor<?x?x64xf32>
  util.global.store %new, @log : tensor<?x?x64xf32>
  %again = util.global.load @log : tensor<?x?x64xf32>
  %after = func.call @sum(%again) : (tensor<?x?x64xf32>) -> tensor<?x64xf32>
  %before = func.call @sum(%old) : (tensor<?x?x64xf32>) -> tensor<?x64xf32>
  return %before, %after : tensor<?x64xf32>, tensor<?x64xf32>
}

func.func @append_thrice(%x: tensor<?x?x64xf32> {ingot.dims = ["batch", "", ""]}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.for %i = %c0 to %c3 step %c1 {
    %old = util.global.load @log : tensor<?x?x64xf32>
    %new = tensor.concat dim(1) %old, %x
        : (tensor<?x?x64xf32>, tensor<?x?x64xf32>) -> tensor<?x?x64xf32>
    util.global.store %new, @log : tensor<?x?x64xf32>
  }
  return
}

// Appends twice from one value, and keeps only the first.
func.func @fork(%x: tensor<?x?x64xf32>, %y: tensor<?x?x64xf32>) -> tensor<?x?x64xf32> {
  %old = util.global.load @log : tensor<?x?x64xf32>
  %dropped = tensor.concat dim(1) %old, %y
      : (tensor<?x?x64xf32>, tensor<?x?x64xf32>) -> tensor<?x?x64xf32>
  util.global.store %dropped, @log : tensor<?x?x64xf32>
  %kept = tensor.concat dim(1) %old, %x, %x
      : (tensor<?x?x64xf32>, tensor<?x?x64xf32>, tensor<?x?x64xf32>) -> tensor<?x?x64xf32>
  util.global.store %kept, @log : tensor<?x?x64xf32>
  return %dropped : tensor<?x?x64xf32>
}

func.func @prepend(%x: tensor<?x?x64xf32>) {
  %old = util.global.load @log : tensor<?x?x64xf32>
  %new = tensor.concat dim(1) %x, %old
      : (tensor<?x?x64xf32>, tensor<?x?x64xf32>) -> tensor<?x?x64xf32>
  util.global.store %new, @log : tensor<?x?x64xf32>
  return
}

// Along the axis that has no spare room.
func.func @add_rows(%x: tensor<?x?x64xf32>) {
  %old = util.global.load @log : tensor<?x?x64xf32>
  %new = tensor.concat dim(0) %old, %x
      : (tensor<?x?x64xf32>, tensor<?x?x64xf32>) -> tensor<?x?x64xf32>
  util.global.store %new, @log : tensor<?x?x64xf32>
  return
}

// Gives the log as it was.
func.func @overwrite(%x: tensor<1x1x64xf32>) -> tensor<?x?x64xf32> {
  %old = util.global.load @log : tensor<?x?x64xf32>
  %new = tensor.insert_slice %x into %old[1, 2, 0] [1, 1, 64] [1, 1, 1]
      : tensor<1x1x64xf32> into tensor<?x?x64xf32>
  util.global.store %new, @log : tensor<?x?x64xf32>
  return %old : tensor<?x?x64xf32>
}

func.func @replace(%x: tensor<?x?x64xf32>) {
  util.global.store %x, @log : tensor<?x?x64xf32>
  return
}

func.func @read() -> tensor<?x?x64xf32> {
  %log = util.global.load @log : tensor<?x?x64xf32>
  return %log : tensor<?x?x64xf32>
}

// Fails after it has appended, if the first sum is negative.
func.func @append_checked(%x: tensor<?x?x64xf32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %old = util.global.load @log : tensor<?x?x64xf32>
  %new = tensor.concat dim(1) %old, %x
      : (tensor<?x?x64xf32>, tensor<?x?x64xf32>) -> tensor<?x?x64xf32>
  util.global.store %new, @log : tensor<?x?x64xf32>
  %sums = func.call @sum(%new) : (tensor<?x?x64xf32>) -> tensor<?x64xf32>
  %sum = tensor.extract %sums[%c0, %c0] : tensor<?x64xf32>
  %holds = arith.cmpf oge, %sum, %zero : f32
  cf.assert %holds, "the sum is negative"
  return
}

func.func @set_row(%table: tensor<4096x4xf32> {ingot.donated}, %row: tensor<1x4xf32>)
    -> tensor<4096x4xf32> {
  %new = tensor.insert_slice %row into %table[7, 0] [1, 4] [1, 1]
      : tensor<1x4xf32> into tensor<4096x4xf32>
  return %new : tensor<4096x4xf32>
}

func.func @add_reversed(%x: tensor<4xf32> {tf.aliasing_output = 0 : i32}, %y: tensor<4xf32>)
    -> tensor<4xf32> {
  %empty = tensor.empty() : tensor<4xf32>
  %sum = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (3 - i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%x, %y : tensor<4xf32>, tensor<4xf32>) outs(%empty : tensor<4xf32>) {
  ^bb0(%a: f32, %b: f32, %unused: f32):
    %c = arith.addf %a, %b : f32
    linalg.yield %c : f32
  } -> tensor<4xf32>
  return %sum : tensor<4xf32>
}
