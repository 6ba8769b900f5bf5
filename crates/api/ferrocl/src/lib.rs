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
pub mod gl;
mod kernel;
mod memory;
pub mod pixel;
mod pool;
mod profiler;
mod program;
mod queue;
mod sampler;
mod search;
mod signal;
pub mod vector;

pub use context::Context;
pub use device::{Device, DeviceKind, Platform};
pub use driver::{Driver, Functions};
pub use element::{Declarations, Element, Half, Member};
pub use error::{Code, Error, Result};
pub use event::{Event, EventFuture, Status, Times, UserEvent};
/// Shares a `#[repr(C)]` struct with kernels. Its fields are elements, or arrays of them.
///
/// ```
/// use ferrocl::vector::Float3;
/// use ferrocl::{Declarations, Element};
///
/// #[derive(Clone, Copy, Element)]
/// #[repr(C)]
/// struct Particle {
///     position: Float3,
///     neighbours: [u32; 4],
/// }
///
/// let mut declarations = Declarations::new();
/// declarations.add::<Particle>();
/// assert!(declarations.to_string().contains("uint neighbours[4];"));
/// ```
pub use ferrocl_macros::Element;
/// Makes a struct with a typed method for each kernel of some OpenCL C.
///
/// ```no_run
/// ferrocl::kernels!(pub Blas, define = "REAL=float", source = "
///     kernel void scale(global REAL *x, REAL by) { x[get_global_id(0)] *= by; }
/// ");
///
/// let queue = ferrocl::Queue::open()?;
/// let x = ferrocl::Buffer::from_slice(&queue, &[1.0, 2.0])?;
/// // SAFETY: each work-item touches only its own element.
/// unsafe { Blas::build(queue.context())?.scale(&queue, x.len(), &x, 3.0) }?;
/// # Ok::<(), ferrocl::Error>(())
/// ```
///
/// | Key | Value |
/// | --- | --- |
/// | `source` or `file` | the OpenCL C, or its path from the package's root |
/// | `define` | a macro, as `NAME` or `NAME=value` |
/// | `include` | a folder of headers, from the package's root |
/// | `option` | a build option |
///
/// The last three can be repeated. The source and its headers become part of the executable.
///
/// A struct that the source declares and a kernel takes becomes a Rust struct. A type that the source does not declare
/// is looked up in Rust, where it must derive [`Element`](macro@Element). A parameter with no counterpart in Rust, such
/// as a pointer to `void` or to a union, takes any [`Argument`]. A name that Rust reserves gains an underscore.
pub use ferrocl_macros::kernels;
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

/// Makes a doctest of the README's program.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
