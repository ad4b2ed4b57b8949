!matrix = tensor<?x?xf32>
!indices = tensor<?x?xi64>

func.func @scans(%x: !matrix) -> (!matrix, !matrix, !matrix) {
  %down = nn.scan addf %x axis 0 : !matrix
  %across = nn.scan maximumf %x axis 1 : !matrix
  %magnitudes = math.absf %x : !matrix
  %fused = nn.scan addf %magnitudes axis 1 : !matrix
  return %down, %across, %fused : !matrix, !matrix, !matrix
}

func.func @half_scan(%x: tensor<?xf16>) -> tensor<?xf16> {
  %sums = nn.scan addf %x axis 0 : tensor<?xf16>
  return %sums : tensor<?xf16>
}

func.func @sorts(%x: !matrix, %k: index) -> (!indices, !indices) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : !matrix
  %columns = tensor.dim %x, %c1 : !matrix
  %order = nn.sort %x axis 0 : !matrix -> !indices{%rows, %columns}
  %top = nn.sort descending %x axis 1 : !matrix -> !indices{%rows, %k}
  return %order, %top : !indices, !indices
}

func.func @byte_sorts(%x: tensor<40xi8>) -> (tensor<40xi64>, tensor<2xi64>, tensor<1xi64>) {
  %all = nn.sort %x axis 0 : tensor<40xi8> -> tensor<40xi64>
  %two = nn.sort unsigned %x axis 0 : tensor<40xi8> -> tensor<2xi64>
  %one = nn.sort descending %x axis 0 : tensor<40xi8> -> tensor<1xi64>
  return %all, %two, %one : tensor<40xi64>, tensor<2xi64>, tensor<1xi64>
}

func.func @scatters(%updates: !matrix, %at: !indices, %x: !matrix) -> (!matrix, !matrix) {
  %down = nn.scatter assign %updates at %at into %x axis 0 : !matrix, !indices, !matrix
  %across = nn.scatter addf %updates at %at into %x axis 1 : !matrix, !indices, !matrix
  return %down, %across : !matrix, !matrix
}

// The destination is also the updates, which must be read as they were.
func.func @scatter_own_rows(%x: tensor<3x20xf32>, %rows: tensor<3xi32>) -> tensor<3x20xf32> {
  %empty = tensor.empty() : tensor<3x20xi32>
  %at = linalg.broadcast ins(%rows : tensor<3xi32>) outs(%empty : tensor<3x20xi32>) dimensions = [1]
  %y = arith.negf %x : tensor<3x20xf32>
  %z = nn.scatter addf %y at %at into %y axis 0
      : tensor<3x20xf32>, tensor<3x20xi32>, tensor<3x20xf32>
  return %z : tensor<3x20xf32>
}
