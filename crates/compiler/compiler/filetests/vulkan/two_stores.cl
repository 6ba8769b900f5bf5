// Two elements are set, so the load keeps its index.
// target: vulkan nvidia
// output: after fold-only-indices
// count 1: call ptr @__spirv_private_element({{}}, i32 %
kernel void k(global int *data, int word) {
    int array[8];
    array[5] = word;
    array[2] = data[2];
    data[0] = array[data[1]];
}
