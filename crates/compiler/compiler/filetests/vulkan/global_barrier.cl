// Work-items that talk through global memory get its ordering, whatever the flags say.
// target: vulkan
// version: full narrow disjoint 1d local=64,1,1
// output: after narrow-barriers
// not: !ferrocl.local
// output: asm
// count 3: Aligned|NonPrivatePointer
kernel void k(global int *out, global int *box) {
    box[get_global_id(0)] = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = box[get_global_id(0) ^ 1];
}
