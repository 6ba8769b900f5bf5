// Stands for the C library while a kernel is linked. It names what LLVM may call, so that any other name is an error
// at build time, and makes the kernel load the real library.

#define NAME(name) void name(void) {}
#define BOTH(name) NAME(name) NAME(name##f)

NAME(memcpy) NAME(memmove) NAME(memset) NAME(memcmp) NAME(bcmp)
BOTH(fma) BOTH(fmod) BOTH(ldexp) BOTH(frexp) BOTH(modf) BOTH(fmin) BOTH(fmax) BOTH(round) BOTH(lround) BOTH(llround)
BOTH(exp) BOTH(exp2) BOTH(exp10) BOTH(log) BOTH(log2) BOTH(log10) BOTH(pow)
BOTH(sin) BOTH(cos) BOTH(tan) BOTH(sincos) BOTH(asin) BOTH(acos) BOTH(atan) BOTH(atan2) BOTH(sinh) BOTH(cosh) BOTH(tanh)
