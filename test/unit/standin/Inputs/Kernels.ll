; Every kernel takes a buffer and a number, and most are wrong for some value of the number.

@tile = internal addrspace(3) global [256 x i32] poison
@spare = internal addrspace(3) global [256 x i32] poison

define internal i32 @thread() alwaysinline {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  ret i32 %id
}

define internal void @put(ptr addrspace(1) %data, i32 %row, i32 %value) alwaysinline {
  %id = call i32 @thread()
  %at = getelementptr [256 x i32], ptr addrspace(1) %data, i32 %row, i32 %id
  store i32 %value, ptr addrspace(1) %at
  ret void
}

; data[workgroup * 256 + thread + shift] += thread, with the workgroups in a row of 2x3xN.
define amdgpu_kernel void @add(ptr addrspace(1) %data, i64 %shift) !reqd_work_group_size !0 {
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  %z = call i32 @llvm.amdgcn.workgroup.id.z()
  %id = call i32 @thread()
  %own = getelementptr [3 x [2 x [256 x i32]]], ptr addrspace(1) %data, i32 %z, i32 %y, i32 %x, i32 %id
  %at = getelementptr i32, ptr addrspace(1) %own, i64 %shift
  %old = load i32, ptr addrspace(1) %at
  %new = add i32 %old, %id
  store i32 %new, ptr addrspace(1) %at
  ret void
}

; Reverses 256 numbers through LDS. Faults: 1 skips the barrier, 2 the fence, 3 the write;
; with 4, only the first wave reaches the barrier; 5 reads beyond the variable; and 6 writes again
; while others may still be reading.
define amdgpu_kernel void @reverse(ptr addrspace(1) %data, i64 %fault) {
entry:
  %id = call i32 @thread()
  %own = getelementptr i32, ptr addrspace(3) @tile, i32 %id
  %unwritten = icmp eq i64 %fault, 3
  %target = select i1 %unwritten, ptr addrspace(3) @spare, ptr addrspace(3) @tile
  %slot = getelementptr i32, ptr addrspace(3) %target, i32 %id
  store i32 %id, ptr addrspace(3) %slot
  switch i64 %fault, label %fence [i64 1, label %read
                                   i64 2, label %barrier
                                   i64 4, label %diverge]
diverge:
  %early = icmp ult i32 %id, 32
  br i1 %early, label %fence, label %done
fence:
  fence syncscope("workgroup") release
  br label %barrier
barrier:
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br label %read
read:
  %beyond = icmp eq i64 %fault, 5
  %last = select i1 %beyond, i32 256, i32 255
  %mirror = sub i32 %last, %id
  %other = getelementptr i32, ptr addrspace(3) @tile, i32 %mirror
  %value = load i32, ptr addrspace(3) %other
  call void @put(ptr addrspace(1) %data, i32 0, i32 %value)
  %again = icmp eq i64 %fault, 6
  br i1 %again, label %rewrite, label %done
rewrite:
  store i32 0, ptr addrspace(3) %own
  br label %done
done:
  ret void
}

; Passes enough bytes through LDS to reach the fast tier, then copies 256 numbers from
; LDS + (shift >> 16) to data + (shift & 0xffff).
define amdgpu_kernel void @hot(ptr addrspace(1) %data, i64 %shift) {
entry:
  %id = call i32 @thread()
  %own = getelementptr i32, ptr addrspace(3) @tile, i32 %id
  br label %loop
loop:
  %count = phi i32 [0, %entry], [%next, %loop]
  %next = add i32 %count, 1
  %value = add i32 %next, %id
  store volatile i32 %value, ptr addrspace(3) %own
  %more = icmp ult i32 %next, 65536
  br i1 %more, label %loop, label %done
done:
  %ldsShift = ashr i64 %shift, 16
  %globalShift = and i64 %shift, 65535
  %from = getelementptr i32, ptr addrspace(3) %own, i64 %ldsShift
  %result = load i32, ptr addrspace(3) %from
  %base = getelementptr i32, ptr addrspace(1) %data, i64 %globalShift
  %to = getelementptr i32, ptr addrspace(1) %base, i32 %id
  store i32 %result, ptr addrspace(1) %to
  ret void
}

; Stores 7 in the first `count` of 4 numbers, through a mask.
define amdgpu_kernel void @masked(ptr addrspace(1) %data, i64 %count) {
  %one = insertelement <4 x i64> poison, i64 %count, i32 0
  %all = shufflevector <4 x i64> %one, <4 x i64> poison, <4 x i32> zeroinitializer
  %mask = icmp ult <4 x i64> <i64 0, i64 1, i64 2, i64 3>, %all
  call void @llvm.masked.store(<4 x i32> splat (i32 7), ptr addrspace(1) align 4 %data, <4 x i1> %mask)
  ret void
}

define amdgpu_kernel void @aligned(ptr addrspace(1) %data, i64 %offset) {
  %at = getelementptr i8, ptr addrspace(1) %data, i64 %offset
  store <4 x i32> zeroinitializer, ptr addrspace(1) %at, align 16
  ret void
}

; Each thread draws a ticket, which shows the order in which they ran.
define amdgpu_kernel void @order(ptr addrspace(1) %data, i64 %unused) {
  %counter = getelementptr i32, ptr addrspace(1) %data, i32 256
  %ticket = atomicrmw add ptr addrspace(1) %counter, i32 1 syncscope("agent") monotonic
  call void @put(ptr addrspace(1) %data, i32 0, i32 %ticket)
  ret void
}

define amdgpu_kernel void @unmodelled(ptr addrspace(1) %data, i64 %unused) {
  %counter = call i64 @llvm.amdgcn.s.getpc()
  store i64 %counter, ptr addrspace(1) %data
  ret void
}

; One row of results for each cross-lane operation on the thread's number.
define amdgpu_kernel void @lanes(ptr addrspace(1) %data, i64 %unused) {
entry:
  %id = call i32 @thread()
  %low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
  call void @put(ptr addrspace(1) %data, i32 0, i32 %lane)
  %partner = xor i32 %lane, 21
  %address = shl i32 %partner, 2
  %permuted = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %id)
  call void @put(ptr addrspace(1) %data, i32 1, i32 %permuted)
  %swizzled = call i32 @llvm.amdgcn.ds.swizzle(i32 %id, i32 u0x101f)
  call void @put(ptr addrspace(1) %data, i32 2, i32 %swizzled)
  %shifted = call i32 @llvm.amdgcn.update.dpp(i32 999, i32 %id, i32 u0x112, i32 15, i32 15, i1 false)
  call void @put(ptr addrspace(1) %data, i32 3, i32 %shifted)
  %quad = call i32 @llvm.amdgcn.update.dpp(i32 999, i32 %id, i32 u0x1b, i32 15, i32 5, i1 false)
  call void @put(ptr addrspace(1) %data, i32 4, i32 %quad)
  %fifth = call i32 @llvm.amdgcn.readlane(i32 %id, i32 5)
  call void @put(ptr addrspace(1) %data, i32 5, i32 %fifth)
  %late = icmp uge i32 %lane, 3
  br i1 %late, label %some, label %all
some:
  %firstLate = call i32 @llvm.amdgcn.readfirstlane(i32 %id)
  br label %all
all:
  %first = phi i32 [999, %entry], [%firstLate, %some]
  call void @put(ptr addrspace(1) %data, i32 6, i32 %first)
  %votes = call i64 @llvm.amdgcn.ballot(i1 %late)
  %count = call i64 @llvm.ctpop(i64 %votes)
  %narrow = trunc i64 %count to i32
  call void @put(ptr addrspace(1) %data, i32 7, i32 %narrow)
  ret void
}

; Eight doubles, each a function of the double whose bits are the number.
define amdgpu_kernel void @math(ptr addrspace(1) %data, i64 %bits) {
  %x = bitcast i64 %bits to double
  %single = fptrunc double %x to float
  %rcp32 = call float @llvm.amdgcn.rcp(float %single)
  %rcp = fpext float %rcp32 to double
  %rsq = call double @llvm.amdgcn.rsq(double %x)
  %fract = call double @llvm.amdgcn.fract(double %x)
  %mantissa = call double @llvm.amdgcn.frexp.mant(double %x)
  %exponent32 = call i32 @llvm.amdgcn.frexp.exp(double %x)
  %exponent = sitofp i32 %exponent32 to double
  %head = call double @llvm.amdgcn.trig.preop(double %x, i32 0)
  %tail = call double @llvm.amdgcn.trig.preop(double %x, i32 1)
  %brain = fptrunc float %single to bfloat
  %rounded = fpext bfloat %brain to double
  %r0 = insertelement <8 x double> poison, double %rcp, i32 0
  %r1 = insertelement <8 x double> %r0, double %rsq, i32 1
  %r2 = insertelement <8 x double> %r1, double %fract, i32 2
  %r3 = insertelement <8 x double> %r2, double %mantissa, i32 3
  %r4 = insertelement <8 x double> %r3, double %exponent, i32 4
  %r5 = insertelement <8 x double> %r4, double %head, i32 5
  %r6 = insertelement <8 x double> %r5, double %tail, i32 6
  %r7 = insertelement <8 x double> %r6, double %rounded, i32 7
  store <8 x double> %r7, ptr addrspace(1) %data, align 8
  ret void
}

!0 = !{i32 256, i32 1, i32 1}
