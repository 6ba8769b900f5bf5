//! Vulkan's instance and its devices, as a guest in another program.

mod instance;
mod logical;
mod physical;

pub use instance::physical_devices;
pub use logical::{Entered, Logical};
pub use physical::Physical;
