// An estimate is one instruction for each register.
// passes: lower-elementwise
// output: after lower-elementwise
// check: @llvm.x86.avx.rsqrt.ps.256(
kernel void k(global float *p) { p[get_global_id(0)] = native_rsqrt(p[get_global_id(0)]); }
