// A kernel with sub-groups runs as one row, and a sub-group that is part of a subgroup cannot use its arithmetic.
// target: vulkan
// version: full local=8,4,2
// output: asm
// check: LocalSize 64 1 1
// count 1: OpGroupNonUniformBallot
// not: OpGroupNonUniformIAdd
// output: needs
// check: uses_sub_groups: true
kernel __attribute__((intel_reqd_sub_group_size(8))) void k(global int *x) {
    x[get_local_id(1)] = sub_group_reduce_add(x[get_local_id(2)]);
}
