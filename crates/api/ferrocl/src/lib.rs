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
//!
//! # Features
//!
//! | Feature | Gives |
//! | --- | --- |
//! | `bytemuck` | `Pod` for [`Half`] and the [vectors](vector) |
//! | `ndarray` | buffers from and to arrays, and maps seen as arrays |
//! | `num-complex` | `Complex32` and `Complex64` as elements, which [cast](Buffer::cast) to `Float2` and `Double2` |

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
mod interop;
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
/// Makes the structs, enums and constants of an OpenCL C header, once for all the [`kernels!`] that share it.
///
/// ```
/// ferrocl::header!(pub, derive = "Default", source = "
///     #define CELLS (16 * 16)
///     typedef enum { WATER, OIL } Fluid;
///     typedef struct { float3 position; Fluid fluid; } Particle;
/// ");
///
/// let particles = [Particle { fluid: Fluid::OIL, ..Particle::default() }; CELLS as usize];
/// assert!(matches!(particles[255].fluid, Fluid::OIL));
/// ```
///
/// It takes a visibility, if any, and the keys of [`kernels!`] but `option`. An enum with a name becomes a struct
/// around an `i32` with a constant for each enumerator, since a kernel may leave any number in it.
pub use ferrocl_macros::header;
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
/// | `shared` | a header whose types are in scope already, from [`header!`] or of your own making |
/// | `derive` | more traits for the structs, such as `Default` |
/// | `opaque` | a struct that may lack a Rust type without a warning |
///
/// All but the first can be repeated. The source and its headers become part of the executable.
///
/// A struct that the source declares and a kernel takes becomes a Rust struct, unless a `shared` header declares it:
/// then the struct in scope must have the same fields. A type that the source does not declare is looked up in Rust,
/// where it must derive [`Element`](macro@Element). A parameter with no counterpart in Rust, such as a pointer to
/// `void`, takes any [`Argument`]. So does a struct that Rust cannot have, and a warning says why. A name that Rust
/// reserves gains an underscore.
///
/// The source's enumerators, `constant` variables and macros of numbers become constants of the struct, in capitals and
/// with the types that C gives them: `#define GROUP 64u` is `Blas::GROUP`, a `u32`.
pub use ferrocl_macros::kernels;
pub use filter::{DEVICE_VARIABLE, DeviceFilter};
pub use kernel::{AddressSpace, Argument, Bytes, Kernel, Local, Null, Parameter, Pointer, Untyped, WorkSize};
pub use memory::{Buffer, Image, Image2d, Image3d, Map, MapMut, Pitch, Rect, Svm, Transfer};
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
