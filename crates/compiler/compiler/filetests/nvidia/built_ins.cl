// Primitives are written with the GPU's registers and the grid.
// passes: link-gpu-built-ins bind-grid
// target: sm_90
// output: after bind-grid
// function: @cl_k(
// check: @llvm.nvvm.read.ptx.sreg.tid.x(
// not: @__ferrocl_
// not: @__launch_grid
kernel void k(global int *p) { p[get_global_id(0)] = 1; }
