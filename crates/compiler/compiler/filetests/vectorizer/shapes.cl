// The uniformity analysis tells uniform, affine and varying values apart. A clamp leaves a stride only likely.
// passes: choose-lanes
// version: narrow
// output: text shapes
// check: stride 1 {{}}@__ferrocl_id_0
// check: uniform {{}}= sdiv i32
// check: likely stride 1 {{}}@llvm.smin
// check: varying {{}}= load float
kernel void k(global float *out, global const float *in, int n) {
    int i = get_global_id(0);
    out[i] = in[min(i, n / 3)];
}
