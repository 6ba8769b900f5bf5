// NVIDIA's compiler may crash on a copy between arrays that have no initializer.
// passes: zero-copied-arrays
// target: vulkan nvidia
// output: asm
// check: OpTypeArray
// check: OpConstantNull
// count 2: OpVariable {{}} Function %
typedef struct { int words[4]; } Row;
kernel void k(global int *data) {
    Row first = {}, second = {};
    first.words[data[0]] = 1;
    data[1] = second.words[data[2]];
    second = first;
    data[3] = second.words[data[4]];
}
