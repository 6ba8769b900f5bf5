// Stands for libgcc_s while a kernel is linked, as `libm.c` does for the C library. It divides 128-bit integers.

#define NAME(name) void name(void) {}

NAME(__divti3) NAME(__modti3) NAME(__udivti3) NAME(__umodti3)
