// A pointer from an integer may lead into any buffer, so the second load stays.
// target: sm_90
// version: full disjoint
// output: asm
// count 2: ld.global
kernel void k(global int *p, global int *q) {
    p[0] = *q + 1;
    *(global int *)0x7000000 = 1;
    p[1] = *q;
}
