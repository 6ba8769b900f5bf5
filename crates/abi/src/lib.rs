//! What the driver, the compiler and generated kernels agree on.

pub mod binary;
pub mod check;
pub mod code;
pub mod dialect;
pub mod launch;
pub mod ledger;
pub mod message;
pub mod optimization;
pub mod program;
pub mod sealed;
pub mod target;
pub mod vulkan;
pub mod wire;
