// RUN: rm -rf %t
// RUN: ingot-compile %s --target=cpu=x86-64,x86-64-v3,skylake-avx512 -o /dev/null --dump-dir=%t
// RUN: cat %t/cpu-x86-64-v3/*.ll | FileCheck %s --check-prefix=IR \
// RUN:   --implicit-check-not=insertvalue --implicit-check-not=alloca
// RUN: cat %t/cpu-x86-64/*.s | FileCheck %s --check-prefix=SSE --implicit-check-not=call
// RUN: cat %t/cpu-x86-64-v3/*.s | FileCheck %s --check-prefix=AVX --implicit-check-not=zmm
// RUN: cat %t/cpu-skylake-avx512/*.s | FileCheck %s --check-prefix=AVX512

// IR: define void @{{.*}}(ptr %bindings, ptr %scalars, ptr align 64 %scratch, i64 %begin, i64 %end)

// SSE: mulps

// AVX: .p2align 5
// AVX: vfmadd{{.*}}ymm
// AVX: vzeroupper

// AVX512: vfmadd{{.*}}zmm

func.func @main(%x: tensor<4096xf32>) -> tensor<4096xbf16> {
  %square = arith.mulf %x, %x : tensor<4096xf32>
  %sum = arith.addf %square, %x : tensor<4096xf32>
  %floor = math.floor %sum : tensor<4096xf32>
  %rest = arith.remf %floor, %x : tensor<4096xf32>
  %y = arith.truncf %rest : tensor<4096xf32> to tensor<4096xbf16>
  return %y : tensor<4096xbf16>
}
