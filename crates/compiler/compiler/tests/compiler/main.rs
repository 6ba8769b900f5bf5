//! Tests of the compiler's requests, made without a driver.

mod counters;
mod estimates;
mod facts;
mod files;
mod gangs;
mod gathers;
mod inline_ptx;
mod kernels;
mod linking;
mod masks;
mod nvidia;
mod options;
mod support;
mod tiles;
mod tolerance;
mod vulkan;
