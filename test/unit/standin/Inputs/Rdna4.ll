@tile = internal addrspace(3) global [256 x i32] poison

; Reverses 256 numbers across a split barrier, then swaps each row of 16 with its neighbour.
define amdgpu_kernel void @reverse(ptr addrspace(1) %data, i64 %unused) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i32, ptr addrspace(3) @tile, i32 %id
  store i32 %id, ptr addrspace(3) %own
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier.signal(i32 -1)
  call void @llvm.amdgcn.s.barrier.wait(i16 -1)
  fence syncscope("workgroup") acquire
  %mirror = sub i32 255, %id
  %other = getelementptr i32, ptr addrspace(3) @tile, i32 %mirror
  %value = load i32, ptr addrspace(3) %other
  %swapped = call i32 @llvm.amdgcn.permlanex16(i32 0, i32 %value, i32 u0x76543210, i32 u0xfedcba98, i1 false, i1 false)
  %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
  store i32 %swapped, ptr addrspace(1) %at
  ret void
}
