// An old lavapipe may end a loop early. Then it also does so with a last one, and the launch fails.
// passes: check-loop-limit
// target: vulkan lavapipe=22
// output: after check-loop-limit
// check: store i32 2, ptr addrspace(1)
kernel void k(global int *next) {
    while (next[0])
        next += next[0];
    next[1] = 1;
}
