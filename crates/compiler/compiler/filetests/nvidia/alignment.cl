// A local array that is read as vectors is aligned for them.
// passes: align-arrays
// target: sm_90
// output: after align-arrays
// check: @k.row = {{}}, align 16
kernel void k(global float4 *out, int n) {
    local float row[64];
    local float4 *vectors = (local float4 *)(row + n);
    row[get_local_id(0)] = n;
    *out = *vectors;
}
