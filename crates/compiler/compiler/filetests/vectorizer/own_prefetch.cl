// A kernel's prefetch stays where the gang asks for one line, and goes where each lane asks for its own.
// passes: prefetch
// version: full
// output: asm
// count 1: prefetcht0
kernel __attribute__((reqd_work_group_size(32, 1, 1))) void k(global float *out, global const float *in, int next) {
    prefetch(in + next, 1);
    prefetch(in + get_global_id(0) + 64, 1);
    out[get_global_id(0)] = in[get_global_id(0)];
}
