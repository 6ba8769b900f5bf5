// For a debugger, each variable is an offset into the work-item's frame. Code above each function catches
// the breakpoints of other kernels.
// passes: inline-as-written gather-variables describe-group
// version: debugger
// options: -cl-std=CL3.0 -g
// output: after describe-group
// function: .group(
// check: #dbg_declare(ptr %current, {{}}DW_OP_deref, DW_OP_plus_uconst
// not: @twice
// not: @ferrocl.show_frame
// output: after describe-group
// count 1: directory: "/sources"
// count 2: DILocalVariable(name: "work_item"
// count 2: DISubprogram(name: "code_that_is_not_loaded"
// output: needs
// check: is_sequential: true
int twice(int x) { return 2 * x; }
kernel void k(global int *out) {
    local int tile[64];
    int id = get_local_id(0), unused = twice(id);
    tile[id] = id;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = tile[id ^ 1];
}
