// Where the gather instruction is fast, even full gangs use it.
// passes: gathers
// target: x86-64-v4 fast-gathers
// version: narrow local=16,1,1
// output: after widen
// function: .group(
// check: @llvm.masked.gather.v16f32
kernel void k(global float *out, global const int *indices, global const float *table) {
    out[get_local_id(0)] = table[indices[get_local_id(0)]];
}
