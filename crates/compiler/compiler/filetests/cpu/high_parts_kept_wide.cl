// A high part that is never narrowed needs no fence, which instruction selection could not split for the scatter.
// target: x86-64-v4
// version: full narrow
// output: after finish-denormals
// not: arithmetic.fence
kernel void k(global int4 *records, int factor) {
    size_t i = get_global_id(0);
    records[i].y = mul_hi(records[i].x, factor);
}
