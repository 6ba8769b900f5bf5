// Local memory that is used at two types is one block with a view for each.
// passes: place-arrays
// target: vulkan
// output: asm
// check: WorkgroupMemoryExplicitLayout8BitAccessKHR
// count 2: Aliased
// not: OpAtomic
kernel void k(global int4 *out, local char *bytes) {
    bytes[get_local_id(0)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    *out = *(local int4 *)bytes;
}
