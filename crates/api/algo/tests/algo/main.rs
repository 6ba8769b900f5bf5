//! Compares each algorithm with plain Rust, in its CPU and its GPU form.

mod elementwise;
mod errors;
mod fourier;
mod matrices;
mod random;
mod sorting;
mod support;
mod totals;
