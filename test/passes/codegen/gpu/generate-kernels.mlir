// DEFINE: %{generate} = ingot-opt --pass-pipeline='builtin.module(ingot-hal-materialize-executables,hal.executable(hal.variant(ingot-codegen-generate-gpu-kernels,cse)))'
// DEFINE: %{stream} = ingot-compile --compile-to=stream -o - --target
// RUN: split-file %s %t
// RUN: %{stream}=gfx942 %t/elementwise.mlir | %{generate} | FileCheck %s --check-prefix=ELEMENTWISE
// RUN: %{stream}=gfx942 %t/huge.mlir | %{generate} | FileCheck %s --check-prefix=HUGE --implicit-check-not=narrow_indices
// RUN: %{stream}=gfx1100 %t/softmax.mlir | %{generate} | FileCheck %s --check-prefix=SOFTMAX
// RUN: %{stream}=gfx942 %t/long-row.mlir | %{generate} | FileCheck %s --check-prefix=LONG
// RUN: %{stream}=gfx942 %t/window.mlir | %{generate} | FileCheck %s --check-prefix=WINDOW
// RUN: %{stream}=gfx942 %t/matmul.mlir | %{generate} | FileCheck %s --check-prefix=MATMUL
// RUN: %{stream}=gfx942,x86-64-v3 %t/weights.mlir | %{generate} | FileCheck %s --check-prefix=PACKING

// Both dimensions run through 16-byte accesses as one, and the last elements get a thread each.
// 32-bit indices are guarded, and the launch is capped.
// ELEMENTWISE: hal.export "main_0_elementwise_vector8_i32"
// ELEMENTWISE-SAME: max_workgroup_count = array<i64: 65536, 1, 1>, workgroup_memory_bytes = 0 : i64, workgroup_size = array<i64: 256, 1, 1>
// ELEMENTWISE: %[[COUNT:.+]] = arith.minsi %{{.+}}, %c65536
// ELEMENTWISE: hal.launch if %{{[0-9]+}} count(%[[COUNT]],
// ELEMENTWISE: func.func {{.+}} attributes {hal.narrow_indices}
// ELEMENTWISE: vector.load {{.+}} vector<8xf16>
// ELEMENTWISE: memref.load
// ELEMENTWISE: hal.export "main_0_elementwise_vector8"
// ELEMENTWISE: hal.launch if %true
// ELEMENTWISE: hal.export "main_0_elementwise_plain"
// ELEMENTWISE-NOT: vector.
//--- elementwise.mlir
func.func @main(%x: tensor<?x3xf16>) -> tensor<?x3xf16> {
  %y = arith.negf %x : tensor<?x3xf16>
  return %y : tensor<?x3xf16>
}

// 2^32 elements need 64-bit indices, and several turns of each workgroup.
// HUGE: hal.launch if %true count(%c65536, %c1, %c1)
// HUGE: gpu.block_id x upper_bound 65536
// HUGE: scf.for %{{.+}} = %c0 to %c64
//--- huge.mlir
func.func @main(%x: tensor<16x256x1024x1024xf32>) -> tensor<16x256x1024x1024xf32> {
  %y = arith.negf %x : tensor<16x256x1024x1024xf32>
  return %y : tensor<16x256x1024x1024xf32>
}

// Sixteen threads share each row: four exchanges for the maximum, and four for the sum.
// SOFTMAX: hal.export "main_0_reduction_team16x4_i32" {{.+}} workgroup_memory_bytes = 0
// SOFTMAX-COUNT-8: gpu.shuffle xor
// SOFTMAX-NOT: gpu.{{shuffle|barrier}}
// SOFTMAX: hal.export "main_0_reduction_team16x4"
// SOFTMAX: hal.export "main_0_reduction_plain"
// SOFTMAX-NOT: gpu.shuffle
//--- softmax.mlir
func.func @main(%x: tensor<?x256xf32>) -> tensor<?x256xf32> {
  %p = nn.softmax %x axis 1 : tensor<?x256xf32>
  return %p : tensor<?x256xf32>
}

// The whole workgroup shares a long row, and its subgroups meet in workgroup memory.
// LONG: hal.export "main_0_reduction_team1024x4_i32" {{.+}} workgroup_memory_bytes = 64
// LONG: memref.alloc() {{.+}} memref<16xf32, #gpu.address_space<workgroup>>
// LONG-COUNT-6: gpu.shuffle xor
// LONG: memref.store
// LONG: gpu.barrier
// LONG: memref.load
// LONG: gpu.barrier
//--- long-row.mlir
func.func @main(%x: tensor<3x50000xf32>, %start: tensor<3xf32>) -> tensor<3xf32> {
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<3x50000xf32>) outs(%start : tensor<3xf32>) dimensions = [1]
  return %sum : tensor<3xf32>
}

// Channels go across the lanes and the threads, and each thread unrolls its own window.
// WINDOW: hal.export "main_0_{{[a-z]+}}_vector4_i32"
// WINDOW-COUNT-9: arith.maximumf {{.+}} vector<4xf32>
// WINDOW-NOT: gpu.shuffle
//--- window.mlir
func.func @main(%x: tensor<2x18x18x32xf32>, %start: tensor<2x16x16x32xf32>) -> tensor<2x16x16x32xf32> {
  %window = tensor.empty() : tensor<3x3xf32>
  %y = linalg.pooling_nhwc_max ins(%x, %window : tensor<2x18x18x32xf32>, tensor<3x3xf32>)
      outs(%start : tensor<2x16x16x32xf32>) -> tensor<2x16x16x32xf32>
  return %y : tensor<2x16x16x32xf32>
}

// Slabs of both operands pass through workgroup memory into eight rows of registers. The producer
// is applied on the way in, and the consumer on the way out.
// MATMUL: hal.export "main_0_matmul_tile128x64_i32" {{.+}} workgroup_memory_bytes = 12544
// MATMUL: hal.launch if %true count(%c2048,
// MATMUL: scf.for {{.+}} -> ({{(vector<4xf32>, ){7}vector<4xf32>}})
// MATMUL: arith.negf {{.+}} vector<4xf32>
// MATMUL: gpu.barrier
// MATMUL-COUNT-32: math.fma
// MATMUL: gpu.barrier
// MATMUL: math.tanh {{.+}} vector<4xf32>
// MATMUL-NOT: math.tanh
// MATMUL: hal.export "main_0_matmul_tile64x64"
// MATMUL: hal.export "main_0_matmul_plain" {{.+}} workgroup_memory_bytes = 0
// MATMUL-NOT: gpu.barrier
//--- matmul.mlir
!matrix = tensor<4096x4096xf32>
func.func @main(%a: !matrix, %b: !matrix, %c: !matrix) -> !matrix {
  %negated = arith.negf %a : !matrix
  %product = linalg.matmul ins(%negated, %b : !matrix, !matrix) outs(%c : !matrix) -> !matrix
  %y = math.tanh %product : !matrix
  return %y : !matrix
}

// Targets with panels of different widths each pack the weight at load, with zeros after its edge.
// PACKING: hal.export "{{.+}}_pack{{.*}}_plain_i32"
// PACKING: scf.if {{.+}} -> (f32)
// PACKING: memref.load
// PACKING: memref.store
//--- weights.mlir
func.func @main(%a: tensor<?x2xf32>, %c: tensor<?x5xf32>) -> tensor<?x5xf32> {
  %b = arith.constant dense<[[1., 2., 3., 4., 5.], [6., 7., 8., 9., 10.]]> : tensor<2x5xf32>
  %y = linalg.matmul ins(%a, %b : tensor<?x2xf32>, tensor<2x5xf32>) outs(%c : tensor<?x5xf32>) -> tensor<?x5xf32>
  return %y : tensor<?x5xf32>
}
