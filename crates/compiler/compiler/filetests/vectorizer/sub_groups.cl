// A gang is one sub-group, whose scan takes three shifts of the vector.
// passes: widen
// version: narrow local=8,1,1
// output: remarks
// check: a gang is a sub-group
// output: after widen
// function: .group(
// count 3: fadd <8 x float>
// not: @__ferrocl_scan
kernel void k(global float *data) { data[get_global_id(0)] = sub_group_scan_inclusive_add(data[get_global_id(0)]); }
