//! The built-in functions of OpenCL C, as LLVM bitcode.
