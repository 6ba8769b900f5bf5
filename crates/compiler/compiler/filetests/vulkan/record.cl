// Arguments beyond the push constants come from the record in memory.
// passes: push-arguments
// target: vulkan
// version: full narrow 1d local=64,1,1
// output: needs
// check: reads_record: true
// output: after push-arguments
// check: @__spirv_pushed(i32 31)
// check: load i32, ptr addrspace(1) {{}} !invariant.load
// not: @__spirv_pushed(i32 32)
kernel void k(global long16 *out, long16 first, long16 second) { *out = first ^ second; }
