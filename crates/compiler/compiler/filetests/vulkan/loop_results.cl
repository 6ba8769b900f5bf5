// For older versions of lavapipe, a loop with a result gets an exit that is never taken.
// passes: pin-loop-results
// target: vulkan lavapipe=22
// output: asm
// check: OpLoopMerge
// check: OpIEqual
// count 2: OpSelectionMerge
kernel void k(global volatile int *x) {
    int last;
    while ((last = x[0]) & 1) {}
    x[1] = last;
}
