//! The first phase: brings the code of one work-item into the form that the analyses understand. It stays scalar code.

pub mod blocks;
pub mod fission;
pub mod flatten;
pub mod jam;
mod lifetimes;
pub mod linear;
pub mod offsets;
pub mod private;
pub mod unroll;
pub mod waits;
