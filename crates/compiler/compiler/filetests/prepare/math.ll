; LLVM's own sine and remainder become OpenCL's.
; passes: replace-math-intrinsics
; output: after replace-math-intrinsics
; check: call float @_Z3sinf(
; check: call float @_Z4fmodff(
; not: frem
target triple = "spir64"

define spir_kernel void @k() {
  %x = load float, ptr addrspace(3) @x
  %sine = call float @llvm.sin.f32(float %x)
  %rest = frem float %sine, %x
  store float %rest, ptr addrspace(3) @x
  ret void
}

@x = internal addrspace(3) global float undef
