//! All of this crate that names an instruction set. A new processor adds a file with the same functions.

#[cfg(target_arch = "x86_64")]
mod x86;

#[cfg(target_arch = "x86_64")]
pub use x86::*;
