//! Random kernels with known results.
//!
//! A kernel is a [tree](tree::Kernel), which is both printed as OpenCL C and evaluated on the host. The evaluation
//! shares no code with the compiler. It also rejects races, stray accesses and overflow, so neither the generator nor
//! the shrinker can pass off an undefined kernel as a fault of the driver.

pub mod campaign;
pub mod compare;
mod evaluate;
pub mod features;
mod generate;
pub mod launch;
mod print;
mod random;
pub mod report;
mod shrink;
pub mod tree;
mod types;
pub mod variant;
pub mod worker;

pub use evaluate::{Undefined, evaluate};
pub use generate::{Case, generate};
pub use shrink::shrink;
