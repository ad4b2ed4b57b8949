// RUN: ingot-compile %s -o %t.ingot
// RUN: ingot-run %t.ingot --input=5 | FileCheck %s --check-prefix=SMALL
// RUN: %exits 1 ingot-run %t.ingot --input=4611686018427387908 2>&1 | FileCheck %s

// SMALL: 5xf32=1 1 1 1 1
// Its size in bytes wraps to 16.
// CHECK: node 'ones' needs a tensor larger than any memory
func.func @main(%n: index) -> tensor<?xf32> {
  %one = arith.constant 1.0 : f32
  %ones = tensor.splat %one[%n] : tensor<?xf32> loc("ones")
  return %ones : tensor<?xf32>
}
