// Arrays that are used at one type keep it, and their indices are not shifted.
// passes: place-arrays
// target: vulkan-minimal
// version: full narrow 1d local=64,1,1
// output: after place-arrays
// check: addrspace(3) global [64 x <2 x float>]
// check: alloca [9 x i64]
// output: asm
// not: OpShiftRight
kernel void k(global float2 *out, global int *at) {
    local float2 tile[64];
    volatile long own[9];
    own[at[0]] = 1;
    tile[get_local_id(0)] = out[at[1]];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[own[at[2]]] = tile[at[3]];
}
