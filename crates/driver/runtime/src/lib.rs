//! The OpenCL object model and its rules. Each rule is checked here, once, so that devices get only valid commands.
//!
//! A call that enqueues is split in two: a function checks its arguments and makes a [`Work`], and then a [`Queue`]
//! takes that, or a [`CommandBuffer`] keeps it for later.
//!
//! | Module | Job |
//! | --- | --- |
//! | `platform`, `device`, [`extensions`] | Choose back ends, and derive from each device's description what it offers |
//! | [`handle`] | The names by which a program knows objects, and their reference counts |
//! | [`memory`] | Buffers, images and shared memory, and which device has a valid copy of which bytes |
//! | `program`, `kernel` | Builds, program-scope variables, arguments and the rules of a launch |
//! | `work` | A valid command, which keeps alive all that it names |
//! | `queue`, `event`, `semaphore`, `schedule` | When a command runs, on which thread, and who hears of its failure |
//! | `checked` | What `ferrocl check` is told of commands and their order |
//!
//! # Locks
//!
//! A thread takes locks only in this order, and calls the program back with none held:
//!
//! 1. One of an object's own: a kernel's arguments, a program's builds or entries, a command buffer, a semaphore,
//!    a list of maps.
//!    A command buffer's comes before those of its mutable commands.
//! 2. A queue's state, and never two of them. It is held briefly: nothing compiles, copies or waits under it.
//! 3. A storage's validity, which is held during a migration, and so never taken under 2.
//! 4. A program's variables, and then a device's own, such as a kernel's versions. They are held during a compile, and
//!    so never taken under 2.
//! 5. An event's watchers, a queue's losses, or a context's lists.
//! 6. The runners' run queue, the pending callbacks, a heap's spare blocks, a fence that is polled, or a handle's slot.
//!    The checker's own locks come last too.
//!
//! A forked child inherits objects, so their locks are [`ferrocl_os::mutex::Mutex`]. Those of the process as a whole
//! are [`PerProcess`](ferrocl_os::process::PerProcess).

#[macro_use]
mod error;

mod callbacks;
mod checked;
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
mod semaphore;
mod work;

pub use callbacks::Destructors;
pub use command_buffer::{BufferSettings, CommandBuffer, Dispatch, DispatchSettings, MutableCommand, Update};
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
pub use semaphore::Semaphore;
pub use work::Work;
