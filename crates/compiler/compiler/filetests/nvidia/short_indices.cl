// The second index wraps round at other places than the first, so it is no constant distance from that.
// passes: hide-short-indices
// target: sm_90
// version: full narrow disjoint 1d
// output: asm
// not: +384]
kernel void k(global uint *out, global const uint *middle) {
    int i = get_global_id(0), j = i + 48;
    out[i] = middle[(char)(i + i)];
    out[j] = middle[(char)(j + j)];
}
