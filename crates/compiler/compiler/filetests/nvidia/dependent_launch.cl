// The kernel waits by itself for the one before it.
// passes: dependent-launch
// target: sm_90
// output: asm
// check: griddepcontrol.wait
// check: st.global
kernel void k(global int *p) { *p = 1; }
