// A tile with a border is copied by rows of 18 elements, behind a guard that no clamp applies.
// passes: tile
// version: full narrow disjoint local=16,16,1
// output: after tile
// function: @tile(
// check: br i1
// count 18: load <18 x float>
// count 18: store <18 x float>
kernel void k(global float *out, global const float *in, int width, int height) {
    local float tile[18][19];
    int lx = get_local_id(0), ly = get_local_id(1);
    for (int i = ly * 16 + lx; i < 18 * 18; i += 256) {
        int x = get_group_id(0) * 16 - 1 + i % 18, y = get_group_id(1) * 16 - 1 + i / 18;
        tile[i / 18][i % 18] = in[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(1) * width + get_global_id(0)] = tile[ly][lx] + tile[ly + 2][lx + 2];
}
