; Conversions saturate, and a narrow one goes through `int`. SPIR-V and stored binaries have the plain instruction.
; passes: settle-conversions
; output: after settle-conversions
; check: call i32 @llvm.fptosi.sat.i32.f32(
; check: trunc i32 {{}} to i8
; check: call i64 @llvm.fptoui.sat.i64.f32(
; not: = fptoui
target triple = "spir64"

define spir_kernel void @k() {
  %x = load float, ptr addrspace(3) @x
  %byte = fptoui float %x to i8
  %long = fptoui float %x to i64
  store volatile i8 %byte, ptr addrspace(3) @x
  store volatile i64 %long, ptr addrspace(3) @x
  ret void
}

@x = internal addrspace(3) global i64 undef
