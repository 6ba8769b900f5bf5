// A pointer that a loop moves along becomes an offset from its buffer.
// passes: choose-offsets
// version: narrow
// output: after choose-offsets
// check: phi i32
// not: phi ptr
kernel void k(global int *out, global const int *in) {
    global const int *at = in + get_global_id(0);
    while (*at > 0) at += *at;
    out[get_global_id(0)] = *at;
}
