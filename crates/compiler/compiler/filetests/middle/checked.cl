// Checked code asks the driver before an access.
// passes: instrument
// version: checked width=1
// output: after instrument
// check: @plan
// check: @__ferrocl_service(
kernel void k(global int *p) { p[get_global_id(0)] = 1; }
