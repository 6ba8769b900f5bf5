// Each of the two lanes has a masked store of its own, which LLVM would make eight bytes wide.
// passes: scalarize-single-lanes
// target: x86-64-v4
// version: full narrow local=2,1,1
// output: asm
// not: vmovq{{}}%xmm{{}}, {{}}(%r
// not: vpextrq{{}}(%r
kernel void k(global int *out, global const ulong *in) {
    int i = get_local_id(0);
    out[5 * i] = (in[i] * in[i] + 1) >> 8;
}
