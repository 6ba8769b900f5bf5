// A kernel's prefetch stays where the gang asks for one line, and goes where each lane asks for its own. Neither hides
// what the kernel accesses.
// passes: prefetch
// version: full disjoint
// output: asm
// check: prefetcht0
// not: prefetcht2
// output: optimizations
// check: disjoint-buffers
// check: free-tiling
kernel void k(global float *out, global const float *in, int next) {
    prefetch(in + next, 1);
    __builtin_prefetch(in + get_global_id(0) + 64, 0, 1);
    out[get_global_id(0)] = in[get_global_id(0)];
}
