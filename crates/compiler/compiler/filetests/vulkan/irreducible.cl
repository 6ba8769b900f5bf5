// A loop with two entries and a jump out of a nest become structured loops.
// target: vulkan
// output: asm
// count 2: OpLoopMerge
// not: OpSwitch
kernel void k(global volatile int *x) {
    if (x[0])
        goto inside;
    while (x[1]) {
        x[2] = 1;
    inside:
        while (x[3])
            if (x[4])
                goto out;
    }
    x[5] = 2;
out:
    x[6] = 3;
}
