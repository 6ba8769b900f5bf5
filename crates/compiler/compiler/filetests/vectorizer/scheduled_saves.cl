// Sixteen sums cross the barriers. Each gets all four of its terms and is saved before the next is begun.
// passes: schedule-saves
// version: full narrow disjoint local=64,1,1
// output: optimizations
// check: scheduled-saves
kernel void k(global float *out, global const float *left, global const float *right, int n) {
    local float tile[4][16];
    int id = get_local_id(0);
    float sums[16] = {0};
    for (int step = 0; step < n; step++) {
        tile[id / 16][id % 16] = right[64 * step + id];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int term = 0; term < 4; term++)
            for (int j = 0; j < 16; j++) sums[j] += left[(4 * step + term) * 64 + id] * tile[term][j];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int j = 0; j < 16; j++) out[64 * j + id] = sums[j];
}
