// LLVM would load the value again where it is blended, after the store.
// passes: pin-masked-loads
// version: full narrow local=65,1,1
// output: after optimize-groups
// not: @llvm.masked.load.v8i32.p3(ptr addrspace(3) align 1 %{{}}, <8 x i1> %{{}}, <8 x i32> %
kernel void k(global ulong *out) {
    local int words[71];
    words[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uchar seen = words[get_local_id(0) + 6];
    words[get_local_id(0) + 6] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = seen;
}
