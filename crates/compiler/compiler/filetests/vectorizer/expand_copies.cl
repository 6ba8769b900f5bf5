// The copy of a struct becomes loads and stores, where a call would run lane by lane.
// passes: expand-copies
// version: narrow
// options: -cl-std=CL3.0 -gline-tables-only
// output: remarks
// check: vector loads from `in` and shuffles, for a stride of 5 elements
// not: lane by lane
typedef struct { int fields[5]; } Record;
kernel void k(global Record *out, global const Record *in) { out[get_global_id(0)] = in[get_global_id(0)]; }
