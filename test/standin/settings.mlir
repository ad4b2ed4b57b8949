// RUN: ingot-compile %s -o %t.ingot --target=gfx942 --target-option=embed-bitcode=true
// DEFINE: %{run} = ingot-run %t.ingot --input=4xf32=1,2,3,4

// RUN: rm -f %t.log
// RUN: %standin{gfx942} INGOT_STANDIN_LOG=%t.log INGOT_STANDIN_SEED=3 %{run} | FileCheck %s
// RUN: FileCheck %s --check-prefix=LOG < %t.log
// CHECK: 1 4 9 16
// LOG: {"gpu":0,"kernel":"square{{.+}}"workgroups":[1,1,1]}

// RUN: %standin{gfx942} INGOT_STANDIN_FAULT=kernel %exits 1 %{run} | FileCheck %s --check-prefix=DIED
// RUN: %standin{gfx942} INGOT_STANDIN_FAULT=kernel:1 %{run} | FileCheck %s
// DIED: hipErrorLaunchFailure

// RUN: %standin{gfx942} INGOT_STANDIN_MEMORY=8 %exits 1 %{run} | FileCheck %s --check-prefix=FULL
// FULL: error: cannot allocate 16 bytes

// RUN: %standin{gfx942} INGOT_STANDIN_MEMORY=lots %exits 1 %{run} | FileCheck %s --check-prefix=BAD
// BAD: stand-in: INGOT_STANDIN_MEMORY is 'lots', not a number of bytes

// Only a dry run can do without the bitcode.
// RUN: ingot-compile %s -o %t.ingot --target=gfx942
// RUN: %standin{gfx942} INGOT_STANDIN_DRY_RUN=1 %{run}
// RUN: %standin{gfx942} %exits 1 %{run} | FileCheck %s --check-prefix=BARE
// BARE: stand-in: {{.*}} has no bitcode; compile with --target-option=embed-bitcode=true

func.func @square(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = arith.mulf %x, %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
