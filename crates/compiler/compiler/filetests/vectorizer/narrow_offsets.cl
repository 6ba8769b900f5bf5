// In small buffers, an `int` index needs no test of whether it wraps round within a gang.
// passes: narrow-offsets
// version: narrow
// output: text plan
// check: load of 1 x 4 bytes, strided by 1, 32-bit offsets
// not: tested at run time
kernel void k(global float *out, global const float *in, uint start) {
    int i = get_global_id(0);
    out[i] = in[start + i];
}
