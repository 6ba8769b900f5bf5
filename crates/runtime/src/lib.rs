//! The OpenCL object model and its rules. Each rule is checked here, once, so that devices get only valid commands.
//!
//! A call that enqueues is split in two: a function checks its arguments and makes a [`Work`], and then a [`Queue`]
//! takes that, or a [`CommandBuffer`] keeps it for later.

#[macro_use]
mod error;

mod callbacks;
mod command_buffer;
mod context;
mod device;
mod event;
pub mod extensions;
pub mod handle;
mod kernel;
pub mod memory;
mod platform;
mod program;
mod queue;
mod sampler;
mod schedule;
mod work;

pub use callbacks::Destructors;
pub use command_buffer::CommandBuffer;
pub use context::{Context, Listener};
pub use device::{Device, Partition};
pub use error::{Error, Result};
pub use event::{Event, Times};
pub use kernel::{ArgumentValue, Kernel, WorkSize};
pub use memory::Memory;
pub use platform::Platform;
pub use program::{Build, Completion, Origin, Program};
pub use queue::{Queue, QueueSettings};
pub use sampler::Sampler;
pub use work::Work;
