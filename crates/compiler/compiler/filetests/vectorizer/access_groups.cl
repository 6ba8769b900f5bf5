// The loads of two neighbouring elements are one group: whole vectors, and shuffles.
// passes: group-accesses
// version: narrow
// output: text plan
// check: load of 2 x 4 bytes, strided by 2
// output: after widen
// function: .group(
// check: shufflevector <8 x float> {{}}<i32 1, i32 3, i32 5, i32 7, i32 9, i32 11, i32 13, i32 15>
kernel void k(global float *out, global const float *in) {
    int i = get_global_id(0);
    out[i] = in[i * 2] * in[i * 2 + 1];
}
