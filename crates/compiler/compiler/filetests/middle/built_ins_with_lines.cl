// A function on vectors gets a valid definition although the line tables describe its declaration.
// passes: link-built-ins
// options: -cl-std=CL3.0 -gline-tables-only
// output: after link-built-ins
// check: define {{}} @_Z13convert_char2Dv2_j(
kernel void k(global char2 *out, global const uint2 *in) { *out = convert_char2(*in); }
