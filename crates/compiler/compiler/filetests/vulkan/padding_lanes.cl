// Lanes without a work-item load zeros, so on an old lavapipe they would never leave this loop.
// passes: end-padding-lanes
// target: vulkan lavapipe=22
// output: asm
// check: OpGroupNonUniformInverseBallot
// check: OpLoopMerge
kernel void k(global int *data) {
    while (!*data)
        data++;
    data[get_global_id(0) + 1] = 1;
}
