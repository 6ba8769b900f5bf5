// Arithmetic is merged and removed like any other. A shuffle and a load run as often as they are written, though the
// source calls neither volatile.
// passes: describe-inline-ptx
// target: sm_90
// output: asm
// count 1: brev.b32
// not: popc.b32
// count 2: shfl.sync
// count 2: ld.global.cv
// check: // from test.cl:12
#define PTX(name, type, code, text) uint name(type x) { uint r; asm(text : "=r"(r) : code(x)); return r; }
PTX(reverse, uint, "r", "brev.b32 %0, %1;")
PTX(count, uint, "r", "popc.b32 %0, %1;")
PTX(first, uint, "r", "shfl.sync.idx.b32 %0, %1, 0, 31, -1;")
PTX(fetch, global uint *, "l", "ld.global.cv.u32 %0, [%1];")

kernel void k(global uint *p, uint x) {
    count(x);
    p[1] = reverse(x) + first(x) + fetch(p);
    p[2] = reverse(x) + first(x) + fetch(p);
}
