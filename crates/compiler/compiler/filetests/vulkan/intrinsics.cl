// A 64-bit count of zeros is two of 32 bits, and a saturating sum is a comparison.
// passes: expand-intrinsics
// target: vulkan
// output: after expand-intrinsics
// count 2: call i32 @llvm.ctlz.i32
// not: call {{}}@llvm.ctlz.i64
// not: call {{}}@llvm.uadd.sat
kernel void k(global ulong *x) { x[0] = add_sat(clz(x[1]), x[2]); }
