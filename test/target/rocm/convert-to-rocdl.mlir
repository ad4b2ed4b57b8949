// RUN: ingot-opt %s --ingot-rocm-convert-to-rocdl=chip=gfx1100 --canonicalize --split-input-file --verify-diagnostics | FileCheck %s

// CHECK: llvm.mlir.global private @[[SHARED:.+]]() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<64 x i16>
// CHECK-LABEL: llvm.func @narrow(%{{.+}}: !llvm.ptr<1>,
// CHECK: llvm.mlir.addressof @[[SHARED]]
// CHECK: %[[THREAD:.+]] = rocdl.workitem.id.x range <i32, 0, 64>
// CHECK: llvm.getelementptr {{.+}}[%[[THREAD]]] : (!llvm.ptr<1>, i32)
// CHECK: rocdl.ds_bpermute
// CHECK: rocdl.barrier
func.func @narrow(%x: memref<?xbf16, #gpu.address_space<global>>) attributes {hal.narrow_indices} {
  %one = arith.constant 1 : i32
  %width = arith.constant 32 : i32
  %shared = memref.alloc() {alignment = 16} : memref<64xbf16, #gpu.address_space<workgroup>>
  %thread = gpu.thread_id x upper_bound 64
  %own = memref.load %x[%thread] : memref<?xbf16, #gpu.address_space<global>>
  %other, %valid = gpu.shuffle xor %own, %one, %width : bf16
  memref.store %other, %shared[%thread] : memref<64xbf16, #gpu.address_space<workgroup>>
  gpu.barrier
  return
}

// -----

// CHECK-LABEL: llvm.func @wide(%{{.+}}: i64) -> i64
func.func @wide(%n: index) -> index {
  return %n : index
}

// -----

func.func @unknown() {
  // expected-error @+1 {{cannot generate GPU code for 'tensor.empty'}}
  %empty = tensor.empty() : tensor<4xf32>
  return
}
