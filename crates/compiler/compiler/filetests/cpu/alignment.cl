// A vector that is cast from any element must not be moved by an instruction that demands alignment.
// passes: relax-alignment
// target: x86-64-v2
// version: full local=1,1,1
// output: asm
// check: movups
// not: movaps{{}}(
kernel void k(global float *p) { global float4 *row = (global float4 *)(p + get_local_id(0)); row[0] = row[3]; }
