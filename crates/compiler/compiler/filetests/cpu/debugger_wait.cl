// Groups that may wait for each other keep their threads under a debugger, though the wait goes through a variable.
// passes: insert-yields
// version: debugger
// options: -cl-std=CL3.0 -g
// output: needs
// check: is_sequential: false
// output: optimizations
// check: yields
kernel void k(global int *flag) {
    int seen = 0;
    while (!seen) seen = atomic_or(flag, 0);
}
