// Debuggers can unwind through a kernel, and a large frame touches the stack's guard.
// passes: describe-functions
// output: after describe-functions
// not: define {{}}@kernel.k(
// check: uwtable{{}}"probe-stack"="inline-asm"
kernel void k(global int *p) { *p = 1; }
