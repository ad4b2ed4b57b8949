// RUN: ingot-opt --split-input-file --verify-diagnostics %s | ingot-opt --split-input-file | FileCheck %s

func.func @ops(%x: tensor<?x8xf32>, %n: index) -> tensor<?x2x4xf32> {
  // CHECK: nn.reshape %{{.+}} : tensor<?x8xf32> -> tensor<?x2x4xf32>{%{{.+}}}
  %heads = nn.reshape %x : tensor<?x8xf32> -> tensor<?x2x4xf32>{%n}
  // CHECK: nn.softmax %{{.+}} axis 2 : tensor<?x2x4xf32>
  %p = nn.softmax %heads axis 2 : tensor<?x2x4xf32>
  return %p : tensor<?x2x4xf32>
}

// -----

func.func @count(%x: tensor<8xf32>) {
  // expected-error @+1 {{turns 8 elements into 9}}
  %y = nn.reshape %x : tensor<8xf32> -> tensor<3x3xf32>
  return
}

// -----

func.func @axis(%x: tensor<8xf32>) {
  // expected-error @+1 {{has axis 1, but its input has rank 1}}
  %y = nn.softmax %x axis 1 : tensor<8xf32>
  return
}

// -----

func.func @sequential(%x: tensor<?xf32>, %k: index) -> tensor<?xf32> {
  // CHECK: nn.scan addf %{{.+}} axis 0 : tensor<?xf32>
  %sums = nn.scan addf %x axis 0 : tensor<?xf32>
  // CHECK: nn.sort descending %{{.+}} axis 0 : tensor<?xf32> -> tensor<?xi64>{%{{.+}}}
  %top = nn.sort descending %x axis 0 : tensor<?xf32> -> tensor<?xi64>{%k}
  // CHECK: nn.scatter assign %{{.+}} at %{{.+}} into %{{.+}} axis 0
  %y = nn.scatter assign %sums at %top into %x axis 0 : tensor<?xf32>, tensor<?xi64>, tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

func.func @kind(%x: tensor<8xf32>) {
  // expected-error @+1 {{cannot combine 'f32' elements with addi}}
  %y = nn.scan addi %x axis 0 : tensor<8xf32>
  return
}

// -----

func.func @rank(%x: tensor<8xf32>) {
  // expected-error @+1 {{has a result of rank 2 for keys of rank 1}}
  %y = nn.sort %x axis 0 : tensor<8xf32> -> tensor<8x1xi64>
  return
}
