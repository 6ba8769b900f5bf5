// The group that counts itself last must see what the others wrote before their fences.
// passes: order-atomics
// target: aarch64-v8.2
// version: full local=1,1,1
// output: asm
// check: dmb{{}}ish
// check: ldadda
kernel void k(volatile global int *parts, global uint *count) {
    parts[get_group_id(0)] = 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc(count) == get_num_groups(0) - 1)
        parts[0] += parts[1];
}
