// Quick code is vector code too, with a divergent loop, a barrier and a call of the driver.
// passes: vectorize
// target: aarch64
// output: asm
// check: .4s
kernel void k(global int *p) {
    local int shared[64];
    int steps = 0;
    for (int n = p[get_global_id(0)]; n > 1; n = n % 2 ? 3 * n + 1 : n / 2)
        steps++;
    shared[get_local_id(0)] = steps;
    barrier(CLK_LOCAL_MEM_FENCE);
    printf("%d", shared[get_local_id(0) ^ 1]);
}
