// The buffer is in the cache, since an earlier region has read it.
// version: full narrow disjoint 1d local=64,1,1
// output: after widen
// not: !nontemporal
kernel void k(global float *data, local float *shared) {
    shared[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = shared[63 - get_local_id(0)];
}
