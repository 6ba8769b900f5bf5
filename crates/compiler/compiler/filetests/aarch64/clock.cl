// Linux lets a program read the virtual timer. The cycle counter would be an illegal instruction.
// target: aarch64
// output: asm
// check: CNTVCT_EL0
// not: PMCCNTR
kernel void k(global ulong *p) { p[get_global_id(0)] = clock_read_device(); }
