// The table's address is a constant of this version, and the gather does not see that.
// passes: hide-constant-bases
// target: x86-64-v4 fast-gathers
// version: full narrow width=16 arg2=140234567890944
// output: after finish-denormals
// check: @llvm.arithmetic.fence.f64(
// check: @llvm.masked.gather
kernel void k(global long *out, global const int *places, ulong table) {
    int i = get_global_id(0);
    out[i] = ((global const long *)table)[places[i]];
}
