// An empty `asm` holds the optimizer back, and leaves no instruction.
// passes: drop-compiler-fences
// target: sm_90
// output: after drop-compiler-fences
// count 2: = load i32, ptr addrspace(1)
// not: fence syncscope
kernel void k(global int *p) { int first = *p; __asm__ volatile("" ::: "memory"); *p += first; }
