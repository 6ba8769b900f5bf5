// An exchange has no vector form, and runs for each active lane in turn.
// passes: widen
// version: narrow
// options: -cl-std=CL3.0 -gline-tables-only
// output: remarks
// check: this atomic operation on `slots` runs lane by lane
// output: after widen
// function: .group(
// check: @llvm.cttz.i64
// check: atomicrmw xchg
kernel void k(global int *slots, global int *out) {
    int i = get_global_id(0);
    out[i] = atomic_xchg(slots + out[i], i);
}
