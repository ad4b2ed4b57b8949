// RUN: rm -rf %t && split-file %s %t
// DEFINE: %{compile} = ingot-compile -o %t/out.ingot --dump-dir=%t
// DEFINE: %{read} = llvm-readelf --file-header --sections --dyn-syms --notes

// RUN: %{compile} %t/two.mlir --target=a=mi300x:xnack-:sramecc+ --target-option=a:waves-per-eu=2
// RUN: %{read} %t/a-gfx942_*/kernels.hsaco | FileCheck %s --implicit-check-not=hidden_ --implicit-check-not=.ingot.bitcode --implicit-check-not=NT_AMDGPU_METADATA
// RUN: FileCheck %s --check-prefix=WAVES < %t/a-gfx942_*/main_0_elementwise_vector2.ll

// Version 5, with one note for all kernels, and only the arguments that the driver passes.
// CHECK: ABI Version: 3
// CHECK: Flags: {{.+}} gfx942, xnack-, sramecc+
// CHECK: UND {{$}}
// CHECK-NOT: UND
// CHECK: NT_AMDGPU_METADATA
// CHECK: .kernarg_segment_size: 24
// CHECK: .max_flat_workgroup_size: 256
// CHECK: .name: main_0_elementwise_vector2_i32
// CHECK: .name: main_0_elementwise_vector2{{$}}
// CHECK-NOT: .name:
// CHECK: amdhsa.target: 'amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-'
// WAVES: "amdgpu-waves-per-eu"="2

// RUN: %{compile} %t/two.mlir --target=b=gfx1100 --target-option=b:embed-bitcode=true --target-option=b:workgroup-size=5000 2>&1 | FileCheck %s --check-prefix=CLAMPED
// RUN: %{read} %t/b-gfx1100/kernels.hsaco | FileCheck %s --check-prefix=OPTIONS
// CLAMPED: warning: {{.*}}a workgroup on gfx1100 has a power of two from 32 to 1024 threads; using 1024
// OPTIONS: .ingot.bitcode PROGBITS
// OPTIONS: .max_flat_workgroup_size: 1024
// OPTIONS: .wavefront_size: 32
//--- two.mlir
func.func @main(%x: tensor<?xf64>) -> tensor<?xf64> {
  %y = math.erf %x : tensor<?xf64>
  return %y : tensor<?xf64>
}

// The output does not depend on the threads.
// RUN: ingot-compile %t/matmul.mlir --target=gfx90a,gfx1201 --threads=1 -o %t/one.ingot
// RUN: ingot-compile %t/matmul.mlir --target=gfx90a,gfx1201 --threads=4 -o %t/four.ingot
// RUN: cmp %t/one.ingot %t/four.ingot

// RUN: %{compile} %t/matmul.mlir --target=c=gfx942
// RUN: FileCheck %s --check-prefix=ASSEMBLY < %t/c-gfx942/main_0_matmul_tile128x64_i32.s
// ASSEMBLY: global_load_dwordx4
// ASSEMBLY: s_barrier
// ASSEMBLY: ds_read_b128
// ASSEMBLY: v_fma{{c?}}_f64
// ASSEMBLY: global_store_dwordx4
// ASSEMBLY: .amdhsa_private_segment_fixed_size 0

// Six waves leave a thread 80 registers, of which the first tile's sums alone take 64.
// RUN: %{compile} %t/matmul.mlir --target=d=gfx950 --target-option=d:waves-per-eu=6
// RUN: FileCheck %s --check-prefix=SPILL < %t/d-gfx950/main_0_matmul_tile128x64_i32.rejected
// RUN: %{read} %t/d-gfx950/kernels.hsaco | FileCheck %s --check-prefix=SMALLER --implicit-check-not=tile128
// SPILL: it needs {{[0-9]+}} bytes of stack, and may have 0 on gfx950
// SMALLER: .name: main_0_matmul_tile64x64
// SMALLER-NEXT: .private_segment_fixed_size: 0

// With fewer registers, only the plain schedule is left; with too few for that, nothing is.
// RUN: ingot-compile %t/matmul.mlir --target=e=gfx942 --compile-to=stream -o %t/stream.mlir
// RUN: sed 's/max_registers = 512/max_registers = 32/' %t/stream.mlir > %t/few.mlir
// RUN: ingot-compile %t/few.mlir --compile-from=stream --compile-to=hal -o - | FileCheck %s --check-prefix=PLAIN --implicit-check-not=hal.export
// RUN: sed 's/max_registers = 512/max_registers = 2/' %t/stream.mlir > %t/none.mlir
// RUN: %exits 1 ingot-compile %t/none.mlir --compile-from=stream -o %t/out.ingot | FileCheck %s --check-prefix=NONE
// PLAIN: hal.export "main_0_matmul_plain"
// PLAIN: hal.export "main_1_
// NONE: error: cannot compile kernel 'main_0_matmul': it needs {{[0-9]+}} registers, and may have 2 on gfx942
//--- matmul.mlir
!matrix = tensor<2048x2048xf64>
func.func @main(%a: !matrix, %b: !matrix, %c: !matrix) -> (!matrix, !matrix) {
  %y = linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%c : !matrix) -> !matrix
  %z = math.exp %a : !matrix
  return %y, %z : !matrix, !matrix
}
