// A sub-group may span the rows of a group, so only the linear id is left.
// passes: linearize-ids
// version: narrow local=6,4,1
// output: after linearize-ids
// check: udiv i32 {{}}, 6
// not: call{{}}@__ferrocl_id_1
kernel void k(global int *out) {
    out[get_local_id(1) * 100 + get_local_id(0)] = sub_group_reduce_add((int)get_local_id(1));
}
