// A kernel of each class, on extents that come from an argument with no elements. A test replaces
// BxNxMxK with numbers, or with question marks.
#scalar = affine_map<() -> ()>

func.func @main(%extents: tensor<0xBxNxMxKxf32>, %seed: tensor<f32>) -> tensor<f32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %b = tensor.dim %extents, %c1 : tensor<0xBxNxMxKxf32>
  %n = tensor.dim %extents, %c2 : tensor<0xBxNxMxKxf32>
  %m = tensor.dim %extents, %c3 : tensor<0xBxNxMxKxf32>
  %k = tensor.dim %extents, %c4 : tensor<0xBxNxMxKxf32>

  %left = call @spread(%seed, %b, %n, %k) : (tensor<f32>, index, index, index) -> tensor<?x?x?xf32>
  %right = call @spread(%seed, %b, %k, %m) : (tensor<f32>, index, index, index) -> tensor<?x?x?xf32>
  %start = call @spread(%seed, %b, %n, %m) : (tensor<f32>, index, index, index) -> tensor<?x?x?xf32>
  %product = linalg.batch_matmul ins(%left, %right : tensor<?x?x?xf32>, tensor<?x?x?xf32>)
      outs(%start : tensor<?x?x?xf32>) -> tensor<?x?x?xf32>
  %rows = nn.softmax %product axis 2 : tensor<?x?x?xf32>
  %columns = nn.softmax %product axis 1 : tensor<?x?x?xf32>
  %elements = math.tanh %left : tensor<?x?x?xf32>

  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %product low[0, 1, 0] high[0, 1, 0] {
  ^bb0(%i: index, %j: index, %l: index):
    tensor.yield %zero : f32
  } : tensor<?x?x?xf32> to tensor<?x?x?xf32>
  %window = tensor.empty() : tensor<3xf32>
  %pooled = linalg.pooling_nwc_max ins(%padded, %window : tensor<?x?x?xf32>, tensor<3xf32>)
      outs(%start : tensor<?x?x?xf32>) -> tensor<?x?x?xf32>
  %filter = call @spread(%seed, %c3, %m, %c4) : (tensor<f32>, index, index, index) -> tensor<?x?x?xf32>
  %bias = call @spread(%seed, %b, %n, %c4) : (tensor<f32>, index, index, index) -> tensor<?x?x?xf32>
  %convolved = linalg.conv_1d_nwc_wcf ins(%padded, %filter : tensor<?x?x?xf32>, tensor<?x?x?xf32>)
      outs(%bias : tensor<?x?x?xf32>) -> tensor<?x?x?xf32>

  // A tensor that is gathered from has to be computed in full.
  %empty = tensor.empty() : tensor<f32>
  %result = linalg.generic {indexing_maps = [#scalar, #scalar], iterator_types = []}
      ins(%seed : tensor<f32>) outs(%empty : tensor<f32>) {
  ^bb0(%x: f32, %unused: f32):
    %integer = arith.fptosi %x : f32 to i64
    %at = arith.index_cast %integer : i64 to index
    %0 = tensor.extract %rows[%c0, %at, %at] : tensor<?x?x?xf32>
    %1 = tensor.extract %columns[%c0, %at, %at] : tensor<?x?x?xf32>
    %2 = tensor.extract %elements[%c0, %at, %at] : tensor<?x?x?xf32>
    %3 = tensor.extract %pooled[%c0, %at, %at] : tensor<?x?x?xf32>
    %4 = tensor.extract %convolved[%c0, %at, %at] : tensor<?x?x?xf32>
    %5 = arith.addf %0, %1 : f32
    %6 = arith.addf %5, %2 : f32
    %7 = arith.addf %6, %3 : f32
    %8 = arith.addf %7, %4 : f32
    linalg.yield %8 : f32
  } -> tensor<f32>
  return %result : tensor<f32>
}

func.func private @spread(%seed: tensor<f32>, %x: index, %y: index, %z: index) -> tensor<?x?x?xf32> {
  %empty = tensor.empty(%x, %y, %z) : tensor<?x?x?xf32>
  %spread = linalg.broadcast ins(%seed : tensor<f32>) outs(%empty : tensor<?x?x?xf32>) dimensions = [0, 1, 2]
  return %spread : tensor<?x?x?xf32>
}
