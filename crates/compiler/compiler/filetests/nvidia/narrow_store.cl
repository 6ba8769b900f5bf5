// The low half of a sum is stored from a register of its own.
// passes: narrow-stores
// target: sm_90
// output: asm
// check: cvt.u32.u64 %low0
typedef struct __attribute__((packed, aligned(4))) { double value; int tag; } Entry;
kernel void k(global Entry *out, double x) { out[get_global_id(0)].value = x + 0.5; }
