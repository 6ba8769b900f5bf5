// Long code in wide vectors is not widened. It keeps its calls, and the callee is optimized by itself.
// passes: keep-long-kernels-scalar optimize-callees
// output: after optimize-callees
// function: @mix(
// check: mul <8 x i32> {{}}, splat (i32 77)
// output: remarks
// check: its own vectors fill the registers
#define FOUR(x) x x x x
uint8 mix(uint8 v, uint factor) { FOUR(FOUR(FOUR(v = (v ^ v >> 7) * factor + 1;))) return v; }
kernel void k(global uint8 *p) { uint8 v = p[get_global_id(0)]; FOUR(FOUR(FOUR(v = mix(v, 77);))) *p = v; }
