// RUN: ingot-opt %s --pass-pipeline='builtin.module(hal.executable(hal.variant(ingot-vm-lower-kernels)))' | FileCheck %s

#target = #hal.target<"vmvx", "vmvx", {}>
hal.device @cpu targets [#target]
hal.executable @kernels for @cpu {
  hal.variant @vmvx target #target {
    // A mask of leading lanes becomes a count, and an f16 is computed in f32.
    // CHECK-LABEL: vm.func @scale(
    // CHECK-SAME: %[[DATA:.+]]: i64, %{{.+}}: i64, %[[BITS:.+]]: i64, %[[I:.+]]: i64, %[[N:.+]]: i64)
    // CHECK-NEXT: %[[FACTOR:.+]] = vm.compute from_bits.f16(%[[BITS]]) : (i64) -> f32
    // CHECK-NEXT: vm.exec load.i16(%[[DATA]], %[[I]], %[[N]]) : (i64, i64, i64) -> vector<64xi64>
    // CHECK-NEXT: vm.compute from_bits.f16
    // CHECK-NEXT: vm.compute splat.f32(%[[FACTOR]])
    // CHECK-NEXT: vm.compute mul.f32
    // CHECK: vm.exec store.i16(%[[DATA]], %[[I]], %[[N]],
    func.func @scale(%data: memref<?xf16>, %scratch: memref<?xi8>, %factor: f16, %i: index,
                     %n: index) {
      %mask = vector.create_mask %n : vector<64xi1>
      %zero = arith.constant dense<0.0> : vector<64xf16>
      %x = vector.maskedload %data[%i], %mask, %zero
          : memref<?xf16>, vector<64xi1>, vector<64xf16> into vector<64xf16>
      %factors = vector.broadcast %factor : f16 to vector<64xf16>
      %y = arith.mulf %x, %factors : vector<64xf16>
      vector.maskedstore %data[%i], %mask, %y : memref<?xf16>, vector<64xi1>, vector<64xf16>
      return
    }

    // CHECK-LABEL: vm.func private @tile(%arg0: i64, %arg1: i64, %arg2: i64)
    // CHECK-NEXT: %[[VIEW:.+]] = vm.compute add.i64(%arg0, %arg1)
    // CHECK-NEXT: vm.exec matmul.f32(%[[VIEW]],
    // CHECK-NOT: vmvx.matmul
    func.func private @tile(%scratch: memref<?xi8>, %n: index, %add: i1) {
      %v = memref.view %scratch[%n][%n] : memref<?xi8> to memref<?xf32>
      call @vmvx.matmul(%v, %n, %n, %v, %n, %v, %n, %n, %n, %n, %add) : (memref<?xf32>, index,
          index, memref<?xf32>, index, memref<?xf32>, index, index, index, index, i1) -> ()
      return
    }
    func.func private @vmvx.matmul(memref<?xf32>, index, index, memref<?xf32>, index,
                                   memref<?xf32>, index, index, index, index, i1)
  }
}
