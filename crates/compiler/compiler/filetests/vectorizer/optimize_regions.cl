// Each region is optimized again once it is a function of its own. Here the blocks that held the barrier are merged
// away.
// passes: optimize-regions
// version: full narrow local=64,1,1 width=8
// output: text plan
// count 2: gang:
// not: node 1
kernel void k(global int *out) {
    local int shared[64];
    int id = get_local_id(0);
    shared[id] = id;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = shared[id ^ 1];
}
