// Two arrays of 400 bytes are never alive together. So 8 lanes need 3200 bytes, after the 128 spare ones.
// passes: share-arrays
// version: narrow
// output: needs
// check: private_bytes: 3328,
int pick(global const int *in, int n, int index) {
    int a[100];
    for (int j = 0; j < n; j++) a[j] = in[j];
    return a[index];
}
kernel void k(global int *out, global const int *in, int n) {
    int i = get_global_id(0);
    out[i] = pick(in + i, n, pick(in, n, in[i]));
}
