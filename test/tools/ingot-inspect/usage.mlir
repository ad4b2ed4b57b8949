// What the module records is what the code object says. So few registers allow all 8 waves.
// RUN: rm -rf %t && ingot-compile %s --target=gpu=gfx942 -o %t.ingot --dump-dir=%t
// RUN: ingot-inspect %t.ingot --json > %t/report.json
// RUN: cat %t/gpu-gfx942/*_i32.s %t/report.json | FileCheck %s
// CHECK: .vgpr_count: [[REGISTERS:[0-9]+]]
// CHECK: "registers": [[REGISTERS]],
// CHECK-NEXT: "spilled_bytes": 0,
// CHECK-NEXT: "occupancy": 8

// RUN: ingot-inspect %t.ingot | FileCheck %s --check-prefix=TEXT
// TEXT: kernel registers memory spills occupancy source nodes
// TEXT-NEXT: main_0_elementwise

func.func @main(%x: tensor<4096xf32>) -> tensor<4096xf32> {
  %y = math.exp %x : tensor<4096xf32>
  return %y : tensor<4096xf32>
}
