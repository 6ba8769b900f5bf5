// Without mask registers, a mask that goes round a loop is as wide as its lanes.
// passes: widen-masks
// version: full narrow width=8
// output: after widen-masks
// not: phi <8 x i1>
// check: icmp slt <8 x i32> {{}}, zeroinitializer
kernel void k(global int *p) { int i = get_global_id(0), v = p[i]; while (v > 9) v = v * v >> 20; p[i] = v; }
