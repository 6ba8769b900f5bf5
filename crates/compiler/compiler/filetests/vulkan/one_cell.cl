// NVIDIA's driver reads zero from an array of one element by a variable index.
// passes: fold-only-indices
// target: vulkan nvidia
// output: after fold-only-indices
// check: alloca [1 x i32]
// count 2: call ptr @__spirv_private_element({{}}, i32 0)
kernel void k(global uchar *out, int word) { *out = ((private uchar *)&word)[get_global_id(0) % 4]; }
