// The operand that is ready last is added last, and a fence keeps the constant from going back to the end.
// passes: shorten-chains
// version: full narrow width=8
// output: after shorten-chains
// check: add <8 x i32> splat (i32 77),
// check: @llvm.arithmetic.fence.v8f32(
#define FOUR(x) x x x x
kernel void k(global uint *p, global const uint *q) {
    uint late = p[get_global_id(0)];
    FOUR(FOUR(late ^= late * 5 >> 3;))
    p[get_global_id(0)] = late + q[get_global_id(0)] + 77;
}
