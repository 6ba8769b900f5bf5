//! Tests the runtime on stand-in devices, since no machine that runs the tests need have a GPU.

mod addressed;
mod any_device;
mod migration;
mod opaque;
mod rig;
