// Without a fact, an image's format is read from its record.
// passes: fold-image-formats
// output: after fold-image-formats
// not: call {{}}@__ferrocl_image_format
// check: getelementptr i8, {{}}, i64 40
kernel void k(global uint4 *out, read_only image2d_t image) { *out = read_imageui(image, (int2)(1, 2)); }
