// One function for each path through the kernel generators. test_kernels.py has their formulas.
!matrix = tensor<?x?xf32>
!row = tensor<?xf32>
#both = affine_map<(i, j) -> (i, j)>
#rows = affine_map<(i, j) -> (i)>

func.func @matmul(%a: !matrix, %b: !matrix, %c: !matrix) -> !matrix {
  %d = linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%c : !matrix) -> !matrix
  return %d : !matrix
}

// The left operand is computed and transposed, and the product is used twice.
func.func @fused_matmul(%a: !matrix, %b: !matrix, %c: !matrix) -> (!matrix, !matrix) {
  %negated = arith.negf %a : !matrix
  %d = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%negated, %b : !matrix, !matrix) outs(%c : !matrix) -> !matrix
  %e = math.absf %d : !matrix
  return %d, %e : !matrix, !matrix
}

func.func @integer_matmul(%a: tensor<?x?xi8>, %b: tensor<?x21xi8>, %c: tensor<?x21xi32>) -> tensor<?x21xi32> {
  %d = linalg.matmul ins(%a, %b : tensor<?x?xi8>, tensor<?x21xi8>) outs(%c : tensor<?x21xi32>) -> tensor<?x21xi32>
  return %d : tensor<?x21xi32>
}

func.func @double_batch_matmul(%a: tensor<?x7x?xf64>, %b: tensor<?x?x9xf64>, %c: tensor<?x7x9xf64>) -> tensor<?x7x9xf64> {
  %d = linalg.batch_matmul ins(%a, %b : tensor<?x7x?xf64>, tensor<?x?x9xf64>) outs(%c : tensor<?x7x9xf64>) -> tensor<?x7x9xf64>
  return %d : tensor<?x7x9xf64>
}

func.func @softmaxes(%x: !matrix) -> (!matrix, !matrix) {
  %down = linalg.softmax dimension(0) ins(%x : !matrix) outs(%x : !matrix) -> !matrix
  %along = linalg.softmax dimension(1) ins(%x : !matrix) outs(%x : !matrix) -> !matrix
  return %down, %along : !matrix, !matrix
}

// A row kernel with a result for the row and one for its columns.
func.func @centre(%x: !matrix, %start: !row) -> (!row, !matrix) {
  %sum = linalg.reduce { arith.addf } ins(%x : !matrix) outs(%start : !row) dimensions = [1]
  %wide = linalg.generic {indexing_maps = [#both, #rows, #both], iterator_types = ["parallel", "parallel"]}
      ins(%x, %sum : !matrix, !row) outs(%x : !matrix) {
  ^bb0(%element: f32, %total: f32, %unused: f32):
    %centred = arith.subf %element, %total : f32
    linalg.yield %centred : f32
  } -> !matrix
  return %sum, %wide : !row, !matrix
}

// Two accumulators, which no one op combines.
func.func @argmax(%x: !matrix, %best: !row, %where: tensor<?xi64>) -> tensor<?xi64> {
  %r:2 = linalg.generic {indexing_maps = [#both, #rows, #rows], iterator_types = ["parallel", "reduction"]}
      ins(%x : !matrix) outs(%best, %where : !row, tensor<?xi64>) {
  ^bb0(%element: f32, %peak: f32, %at: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %better = arith.cmpf ogt, %element, %peak : f32
    %newPeak = arith.select %better, %element, %peak : f32
    %newAt = arith.select %better, %here, %at : i64
    linalg.yield %newPeak, %newAt : f32, i64
  } -> (!row, tensor<?xi64>)
  return %r#1 : tensor<?xi64>
}

func.func @views(%x: !matrix, %y: !matrix) -> !row {
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7.0 : f32
  %joined = tensor.concat dim(1) %x, %y, %x : (!matrix, !matrix, !matrix) -> !matrix
  %padded = tensor.pad %joined low[%c1, 3] high[0, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %seven : f32
  } : !matrix to !matrix
  %flat = tensor.collapse_shape %padded [[0, 1]] : !matrix into !row
  %r = arith.negf %flat : !row
  return %r : !row
}

func.func @many_inputs(%x: !row, %y: !row) -> !row {
  %r = tensor.concat dim(0) %x, %y, %y, %x, %y : (!row, !row, !row, !row, !row) -> !row
  return %r : !row
}

// Reads and updates one tensor, which it owns, at overlapping places.
func.func @shift(%x: tensor<100xf32>) -> tensor<100xf32> {
  %p = linalg.softmax dimension(0) ins(%x : tensor<100xf32>) outs(%x : tensor<100xf32>) -> tensor<100xf32>
  %head = tensor.extract_slice %p[0] [99] [1] : tensor<100xf32> to tensor<99xf32>
  %y = tensor.insert_slice %head into %p[1] [99] [1] : tensor<99xf32> into tensor<100xf32>
  return %y : tensor<100xf32>
}

func.func @gather(%table: !row, %at: tensor<?xi64>, %like: !row) -> !row {
  %r = linalg.map ins(%at : tensor<?xi64>) outs(%like : !row) (%wide: i64, %unused: f32) {
    %i = arith.index_cast %wide : i64 to index
    %element = tensor.extract %table[%i] : !row
    linalg.yield %element : f32
  }
  return %r : !row
}

func.func @divide(%a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {
  %q = arith.divsi %a, %b : tensor<?xi32>
  return %q : tensor<?xi32>
}

// A loop in the body, whose length differs between elements.
func.func @powers_of_two(%n: tensor<?xi32>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %r = linalg.map ins(%n : tensor<?xi32>) outs(%n : tensor<?xi32>) (%count: i32, %unused: i32) {
    %power = scf.for %i = %c0 to %count step %c1 iter_args(%p = %c1) -> i32 : i32 {
      %twice = arith.addi %p, %p : i32
      scf.yield %twice : i32
    }
    linalg.yield %power : i32
  }
  return %r : tensor<?xi32>
}

// A carried tensor whose shape changes.
func.func @grow(%x: !row, %limit: index) -> !row {
  %c0 = arith.constant 0 : index
  %r = scf.while (%a = %x) : (!row) -> !row {
    %n = tensor.dim %a, %c0 : !row
    %short = arith.cmpi slt, %n, %limit : index
    scf.condition(%short) %a : !row
  } do {
  ^bb0(%a: !row):
    %negated = arith.negf %a : !row
    %b = tensor.concat dim(0) %a, %negated : (!row, !row) -> !row
    scf.yield %b : !row
  }
  return %r : !row
}

func.func @lowest_index(%x: tensor<?x?xi64>, %start: tensor<?xi64>) -> tensor<?xi64> {
  %indices = arith.index_cast %x : tensor<?x?xi64> to tensor<?x?xindex>
  %first = arith.index_cast %start : tensor<?xi64> to tensor<?xindex>
  %lowest = linalg.reduce { arith.minsi } ins(%indices : tensor<?x?xindex>) outs(%first : tensor<?xindex>) dimensions = [1]
  %r = arith.index_cast %lowest : tensor<?xindex> to tensor<?xi64>
  return %r : tensor<?xi64>
}
