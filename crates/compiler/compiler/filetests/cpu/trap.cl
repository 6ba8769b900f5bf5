// A trap tells the driver, and its work-item returns.
// passes: lower-traps
// output: after lower-traps
// function: @kernel.k(
// check: @__ferrocl_service(
// check: ret void
// not: unreachable
kernel void k(global int *p) { if (*p) __builtin_trap(); }
