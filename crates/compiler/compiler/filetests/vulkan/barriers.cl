// The input is written by nobody, and the output only after the barrier. So the barrier orders local memory alone.
// passes: mark-invariant-loads narrow-barriers
// target: vulkan
// version: full narrow disjoint 1d local=64,1,1
// output: after narrow-barriers
// check: call void @__spirv_barrier_of_group() {{}} !ferrocl.local
// output: asm
// check: NonWritable
// not: Aligned|NonPrivatePointer
kernel void k(global int *out, global const int *in) {
    local int tile[64];
    tile[get_local_id(0)] = in[get_global_id(0)];
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[get_global_id(0)] = tile[63 - get_local_id(0)];
}
