// RUN: rm -rf %t
// RUN: ingot-compile %s --target=cpu=aarch64,neoverse-n1 -o %t.ingot
// RUN: ingot-inspect %t.ingot --extract=%t | FileCheck %s --check-prefix=MODULE
// RUN: llvm-objdump -d --no-show-raw-insn %t/*aarch64*.so | FileCheck %s
// RUN: llvm-objdump -d --no-show-raw-insn %t/*neoverse-n1*.so | FileCheck %s

// MODULE: target aarch64: {{.*}} of elf-aarch64
// MODULE: target neoverse-n1: {{.*}} of elf-aarch64

// Tiles multiply by a lane, and halves are converted by an instruction.
// CHECK: file format elf64-littleaarch64
// CHECK-DAG: fcvtn v{{[0-9]+}}.4h
// CHECK-DAG: fmla v{{[0-9]+}}.4s, v{{[0-9]+}}.4s, v{{[0-9]+}}.s[0]
func.func @main(%a: tensor<?x64xf32>, %b: tensor<64x64xf32>, %c: tensor<?x64xf32>) -> tensor<?x64xf16> {
  %product = linalg.matmul ins(%a, %b : tensor<?x64xf32>, tensor<64x64xf32>) outs(%c : tensor<?x64xf32>) -> tensor<?x64xf32>
  %y = arith.truncf %product : tensor<?x64xf32> to tensor<?x64xf16>
  return %y : tensor<?x64xf16>
}
