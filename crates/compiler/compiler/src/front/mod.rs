//! The front ends: OpenCL C, C++ for OpenCL and SPIR-V in, portable IR out.

pub mod clang;
pub mod compile;
pub mod options;
mod spirv;
