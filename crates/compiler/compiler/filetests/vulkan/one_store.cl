// NVIDIA's driver reads zero by a variable index from an array whose only store is of an argument.
// passes: fold-only-indices
// target: vulkan nvidia
// output: after fold-only-indices
// count 2: call ptr @__spirv_private_element({{}}, i32 5)
kernel void k(global int *data, int word) {
    int array[8];
    array[5] = word;
    data[0] = array[data[1]];
}
