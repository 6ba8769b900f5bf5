// A loop with two entries gets one.
// passes: make-reducible
// target: sm_90
// output: after make-reducible
// check: irr.guard
kernel void k(volatile global int *p) {
    if (p[0]) goto second;
first:
    if (p[1]++) return;
second:
    if (p[2]--) goto first;
}
