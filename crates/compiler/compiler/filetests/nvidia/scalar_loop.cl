// LLVM's loop vectorizer would store two elements at a time, also where the index wraps round.
// target: sm_90
// output: after optimize
// not: vector.body
kernel void k(global ushort *ring, uint n) {
    uint start = get_global_id(0) * 512;
    for (uint j = 0; j < n; j++)
        ring[start + (j + 3) % 512] = j + 1;
}
