//! What the driver, the compiler and generated kernels agree on.

pub mod code;
pub mod launch;
pub mod message;
pub mod program;
pub mod target;
