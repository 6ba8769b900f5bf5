// A null local pointer is still null as a generic one.
// passes: keep-null-pointers
// target: sm_90
// output: after keep-null-pointers
// check: select i1 {{}}, ptr null
kernel void k(global int *out, local int *given) {
    local int *volatile chosen = *out ? given : 0;
    int *anywhere = chosen;
    *(volatile global ulong *)out = (ulong)anywhere;
}
