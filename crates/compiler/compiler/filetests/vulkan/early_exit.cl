// Lavapipe stops a group with its first subgroup, so those that return early go on passing barriers.
// passes: await-group
// target: vulkan lavapipe=26
// output: after await-group
// check: atomicrmw xchg ptr addrspace(3) @finished
// check: atomicrmw add ptr addrspace(3) @finished
// count 3: call void @__spirv_barrier_of_group
kernel void k(global int *data, int n) {
    if (get_global_id(0) > 3 && data[n])
        return;
    barrier(CLK_GLOBAL_MEM_FENCE);
    data[get_global_id(0)] = 1;
}
