// Long integers that turn out to be small are divided as doubles and converted as ints. Large ones go lane by lane.
// passes: bypass-longs
// version: full narrow
// output: after bypass-longs
// check: fdiv <8 x double>
// check: sitofp <8 x i32> {{}} to <8 x float>
// output: asm
// check: divq
kernel void k(global float *out, global const ulong *a, global const ulong *b)
{
    out[get_global_id(0)] = a[get_global_id(0)] / b[get_global_id(0)];
}
