//! A safe Rust API for any OpenCL driver, which it loads at run time.
//!
//! ```no_run
//! use ferrocl::{Buffer, Program, Queue};
//!
//! let queue = Queue::open()?;
//! let source = "kernel void scale(global float *x, float by) { x[get_global_id(0)] *= by; }";
//! let scale = Program::build(queue.context(), source)?.kernel("scale")?;
//! let x = Buffer::from_slice(&queue, &[1.0f32, 2.0, 3.0])?;
//! // SAFETY: each work-item touches only its own element.
//! unsafe { scale.launch(&queue, x.len(), &[&x, &2.0f32]) }?;
//! assert_eq!(x.to_vec(&queue)?, [2.0, 4.0, 6.0]);
//! # Ok::<(), ferrocl::Error>(())
//! ```
//!
//! Every object is a counted reference: a clone is cheap, names the same object and compares equal. All of them can be
//! shared between threads. `as_raw` and `from_raw` exchange them with C libraries.
//!
//! # Soundness
//!
//! Safe code cannot touch host memory that a command is using. A transfer either blocks or [owns](Transfer) its data,
//! and memory is either [mapped](Map) or open to commands, never both. Neither rule relies on a destructor running.
//! [Launching a kernel](Kernel::launch) is unsafe, because OpenCL C is.

#![deny(missing_docs)]

#[macro_use]
mod driver;
#[macro_use]
mod handle;
#[macro_use]
pub mod info;

mod context;
mod device;
mod element;
mod error;
mod event;
mod filter;
mod kernel;
mod memory;
pub mod pixel;
mod pool;
mod profiler;
mod program;
mod queue;
mod sampler;
mod signal;
pub mod vector;

pub use context::Context;
pub use device::{Device, DeviceKind, Platform};
pub use driver::{Driver, Functions};
pub use element::{Declarations, Element, Half, Member};
pub use error::{Code, Error, Result};
pub use event::{Event, EventFuture, Status, Times, UserEvent};
pub use filter::{DEVICE_VARIABLE, DeviceFilter};
pub use kernel::{AddressSpace, Argument, Bytes, Kernel, Local, Null, Parameter, Pointer, Untyped, WorkSize};
pub use memory::{Buffer, Image, Image2d, Image3d, Map, MapMut, Pitch, Svm, Transfer};
/// The C types and constants, for use with raw handles.
pub use opencl_sys as sys;
pub use pool::{PooledQueue, QueuePool};
pub use profiler::{Overlap, Profiler, Report, Total};
pub use program::{PendingProgram, Program, ProgramBuilder};
pub use queue::{Queue, QueueBuilder};
pub use sampler::{Addressing, Coordinates, Filtering, Sampler};
