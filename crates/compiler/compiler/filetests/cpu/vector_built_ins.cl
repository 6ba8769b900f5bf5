// A short built-in function gets a vector body, so that the kernel's vectors can stay whole.
// passes: widen-built-ins
// version: full
// output: after inline
// function: @kernel.k(
// check: @llvm.floor.v4f32(
kernel void k(global float4 *p) { p[get_global_id(0)] = floor(p[get_global_id(0)]); }
