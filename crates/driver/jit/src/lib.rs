//! The just-in-time compiler's side in the driver: the client of the compiler process, the disk cache, and the facts by
//! which a launch chooses a version of its kernel.

pub mod compiler;
pub mod facts;
