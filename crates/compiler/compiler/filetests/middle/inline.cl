// Even a function that asks to stay a call is inlined, and `restrict` then promises nothing across a barrier.
// passes: inline
// output: after inline
// not: @twice(
// not: !alias.scope
__attribute__((noinline)) int twice(global int *restrict p) { int first = *p; barrier(CLK_GLOBAL_MEM_FENCE); return first + *p; }
kernel void k(global int *p, global int *q) { *q = twice(p); }
