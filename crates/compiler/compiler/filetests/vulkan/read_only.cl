// The device learns what a launch only reads, and so needs no barrier between two launches that read it.
// passes: describe-accesses
// target: vulkan
// output: needs
// check: read_only: [
// check: 1,
// check: is_traced: true
kernel void k(global int *out, global int *in) { *out = *in; }
