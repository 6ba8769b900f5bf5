//! Tests of the compiler's requests, made without a driver.

mod counters;
mod files;
mod kernels;
mod linking;
mod masks;
mod nvidia;
mod options;
mod support;
mod tolerance;
