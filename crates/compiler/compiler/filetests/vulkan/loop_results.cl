// For older versions of lavapipe, a loop with a result gets an exit that is never taken. So this loop and the
// one that checks the limit of rounds have two branches each. Two more end padding lanes and fail the launch.
// passes: pin-loop-results
// target: vulkan lavapipe=22
// output: asm
// check: OpLoopMerge
// check: OpIEqual
// count 6: OpSelectionMerge
kernel void k(global volatile int *x) {
    int last;
    while ((last = x[0]) & 1) {}
    x[1] = last;
}
