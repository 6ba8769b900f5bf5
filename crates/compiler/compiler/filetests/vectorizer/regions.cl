// Only the loaded value is kept across the barrier. The ids are computed again.
// passes: split-regions rematerialize
// version: narrow local=64,1,1
// options: -cl-std=CL3.0 -gline-tables-only
// output: after split-regions
// count 2: define {{}}@region
// output: remarks
// check: keeps 4 bytes for each work-item
kernel void k(global int *out, global const int *in) {
    local int shared[64];
    int id = get_local_id(0), x = in[get_global_id(0)];
    shared[id] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = x + shared[id ^ 1];
}
