// A `double` literal in `float` code, a 64-bit division and a large private array are remarked on. A `double` variable,
// a built-in function that computes in `double`, and a division by a constant are not.
// passes: read-source
// version: full narrow disjoint width=8
// options: -cl-std=CL3.0 -gline-tables-only
// output: remarks
// count 1: 17:5 `scratch` takes 2048 bytes of memory for each work-item | the copies of `scratch`
// count 1: 19:30 this `float` expression is computed in `double`
// count 1: 20:{{}}costs nothing
// count 2: `float` expression
// count 1: 23:11 this division has 64-bit operands
// count 1: 64-bit operands
// check: from `scratch` for each lane, since work-items use different indices
float half_of(float x) { return x * 0.5f; }
kernel void k(global float *out, global const int *in, global double *sums, int width) {
    size_t i = get_global_id(0);
    float scratch[512];
    for (int k = 0; k < width; k++) scratch[k] = half_of(k);
    float a = scratch[in[i]] * 0.1;
    float b = pow(a, 1.5f) * 0.5;
    sums[i] = sums[i] * 0.1 + b;
    float c = sums[i] * 0.3;
    out[i / width + i / 10] = c;
}
