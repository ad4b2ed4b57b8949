; Kernels in the GPU ABI, in AMD's spelling.

; result = a + b * scale, as in Kernels.c. A workgroup is one thread and one element.
define protected amdgpu_kernel void @addScaled(ptr addrspace(1) %a, ptr addrspace(1) %b,
                                               ptr addrspace(1) %result, i64 %scale) #0 {
  %index = call i32 @llvm.amdgcn.workgroup.id.x()
  %a.at = getelementptr i32, ptr addrspace(1) %a, i32 %index
  %b.at = getelementptr i32, ptr addrspace(1) %b, i32 %index
  %result.at = getelementptr i32, ptr addrspace(1) %result, i32 %index
  %a.value = load i32, ptr addrspace(1) %a.at
  %b.value = load i32, ptr addrspace(1) %b.at
  %narrow = trunc i64 %scale to i32
  %product = mul i32 %b.value, %narrow
  %sum = add i32 %a.value, %product
  store i32 %sum, ptr addrspace(1) %result.at
  ret void
}

; Each of a workgroup's 64 threads writes its own number in the whole grid, at that position.
define protected amdgpu_kernel void @numberThreads(ptr addrspace(1) %result, i64 %countX,
                                                   i64 %countY) #1 {
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  %z = call i32 @llvm.amdgcn.workgroup.id.z()
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %width = trunc i64 %countX to i32
  %height = trunc i64 %countY to i32
  %plane = mul i32 %z, %height
  %row = add i32 %plane, %y
  %row.start = mul i32 %row, %width
  %group = add i32 %row.start, %x
  %group.start = mul i32 %group, 64
  %number = add i32 %group.start, %thread
  %at = getelementptr i32, ptr addrspace(1) %result, i32 %number
  store i32 %number, ptr addrspace(1) %at
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,1" "amdgpu-implicitarg-num-bytes"="0" }
attributes #1 = { "amdgpu-flat-work-group-size"="64,64" "amdgpu-implicitarg-num-bytes"="0" }

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
