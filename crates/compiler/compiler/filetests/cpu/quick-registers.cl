// Quick code keeps a loop's values in registers.
// version: narrow local=1,1,1
// output: asm
// check: vsqrtss
// not: 4-byte Spill
kernel void k(global float *out, int n) {
    float x = 2;
    for (int i = 0; i < n; i++)
        x = sqrt(x) + 1;
    *out = x;
}
