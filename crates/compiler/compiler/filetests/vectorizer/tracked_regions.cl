// Not all work-items reach the barrier, so each records where it waits, and the second region admits only some.
// passes: split-regions
// version: narrow local=64,1,1
// output: text plan
// count 2: gang:
// count 2: divergent branch
// output: needs
// check: private_bytes_per_item: 4,
kernel void k(global int *out) {
    local int shared[64];
    int id = get_local_id(0);
    if (id >= 41) return;
    shared[id] = id;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = shared[40 - id];
}
