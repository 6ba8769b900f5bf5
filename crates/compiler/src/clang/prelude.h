// Follows Clang's own header in every program.

#ifdef __FERROCL_C_3_1__
#undef __OPENCL_C_VERSION__
#define __OPENCL_C_VERSION__ 310
#endif
