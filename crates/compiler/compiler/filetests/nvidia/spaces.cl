// Constant memory is global memory, and a generic pointer whose origin shows gets that space.
// passes: renumber-spaces infer-spaces
// target: sm_90
// output: after infer-spaces
// check: load i32, ptr addrspace(1)
// check: store i32 {{}}, ptr addrspace(1)
// not: addrspace(2)
void put(int *to, int value) { *to = value; }
kernel void k(global int *p, constant int *c) { put(p + 1, *c); }
