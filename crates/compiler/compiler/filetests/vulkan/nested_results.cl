// The exit that is never taken has another test in each loop, or an old lavapipe would fold the inner one.
// The third loop checks the limit of rounds.
// passes: pin-loop-results
// target: vulkan lavapipe=22
// output: asm
// count 3: OpConstant {{}} 42949672
kernel void k(global volatile int *x) {
    int last;
    do {
        x[3] = 0;
        while ((last = x[0]) & 1) {}
        x[4] = last *= 3;
    } while (x[1]);
    x[2] = last;
}
