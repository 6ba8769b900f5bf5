// An image's texels are a parameter, and its sizes are read before anything else.
// passes: name-texels hoist-image-records
// output: after hoist-image-records
// function: @kernel.k(
// not: load ptr
// check: load i32, ptr addrspace(1)
// check: @__ferrocl_id_0(
kernel void k(write_only image2d_t image) {
    int x = get_global_id(0);
    if (x > 3) write_imagef(image, (int2)(x, get_image_width(image)), 1);
}
