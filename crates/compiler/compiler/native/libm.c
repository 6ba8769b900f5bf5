// Stands for the C library while a kernel is linked. It names what LLVM may call, so that any other name is an error
// at build time, and makes the kernel load the real library.

#define NAME(name) void name(void) {}
#define BOTH(name) NAME(name) NAME(name##f)

NAME(memcpy) NAME(memmove) NAME(memset) NAME(memcmp) NAME(bcmp)
BOTH(fma) BOTH(ldexp) BOTH(frexp) BOTH(fmin) BOTH(fmax)
