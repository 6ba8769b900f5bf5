//! Safe parallel algorithms on [`ferrocl`] buffers, for any OpenCL driver.
//!
//! ```no_run
//! use ferrocl::{Buffer, Queue};
//! use ferrocl_algo::Algorithms;
//!
//! let queue = Queue::open()?;
//! let algorithms = Algorithms::new(&queue)?;
//! let x = Buffer::from_slice(&queue, &[3.0f32, -1.0, 2.0])?;
//! algorithms.map(&x, &x, "x * x")?;
//! algorithms.sort(&x)?;
//! assert_eq!(x.to_vec(&queue)?, [1.0, 4.0, 9.0]);
//! assert_eq!(algorithms.sum(&x)?, 14.0);
//! # Ok::<(), ferrocl::Error>(())
//! ```
//!
//! Every algorithm is a method of [`Algorithms`], and takes slices of buffers as well as whole ones. One that returns a
//! value waits for it; the others only enqueue their work. None leaves its buffers, whatever they hold.
//!
//! The features `bytemuck`, `ndarray` and `num-complex` turn on those of [`ferrocl`]. With `ndarray`, a [`Matrix`] is
//! also made from an array, and gives one.

#![deny(missing_docs)]

mod by_key;
mod check;
mod convolve;
mod expression;
mod fft;
mod filter;
mod histogram;
mod indexed;
#[cfg(feature = "ndarray")]
mod interop;
mod launch;
mod map;
mod matrix;
mod number;
mod product;
mod random;
mod reduce;
mod scan;
mod scratch;
mod search;
mod segments;
mod sort;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use expression::Expression;
use ferrocl::{DeviceKind, Error, Kernel, Queue, Result, info};
pub use fft::{Fft, RealFft};
pub use matrix::Matrix;
pub use number::{Integer, Number, Real};
pub use random::Philox;

/// The work-items of a group on a GPU.
const GROUP: usize = 256;

/// Runs algorithms on one queue. It keeps their kernels and their temporary memory, so make one and use it again.
/// Clones share both, and threads can share it.
#[derive(Clone)]
pub struct Algorithms(Arc<Shared>);

struct Shared {
    queue: Queue,
    /// Whether work-groups cooperate through local memory. If not, each is one work-item that walks its own range.
    is_gpu: bool,
    compute_units: usize,
    max_group: usize,
    vector_bytes: usize,
    local_bytes: usize,
    /// What one array of a work-item may take. A GPU reserves as much for each thread that it could run.
    private_bytes: usize,
    has_double: bool,
    programs: Mutex<HashMap<String, Arc<[Kernel]>>>,
    scratch: scratch::Pool,
}

impl Algorithms {
    /// Algorithms that suit the device of `queue`, which must be in order.
    pub fn new(queue: &Queue) -> Result<Self> {
        Self::tuned_for(queue, queue.device().kind()?)
    }

    /// Algorithms that suit a sort of processor, whatever the device says that it is.
    pub fn tuned_for(queue: &Queue, kind: DeviceKind) -> Result<Self> {
        if queue.is_out_of_order() {
            return Err(Error::Invalid("algorithms need a queue that runs its commands in order".into()));
        }
        let device = queue.device();
        let max_group = device.info(info::device::MAX_WORK_GROUP_SIZE)?;
        Ok(Self(Arc::new(Shared {
            queue: queue.clone(),
            is_gpu: kind != DeviceKind::Cpu && max_group >= GROUP,
            compute_units: device.info(info::device::MAX_COMPUTE_UNITS)?.max(1) as usize,
            max_group,
            vector_bytes: device.info(info::device::NATIVE_VECTOR_WIDTH_FLOAT)? as usize * size_of::<f32>(),
            local_bytes: device.info(info::device::LOCAL_MEM_SIZE)?.try_into().unwrap_or(usize::MAX),
            private_bytes: if device.kind()? == DeviceKind::Cpu { 64 << 10 } else { 4 << 10 },
            has_double: device.supports("cl_khr_fp64"),
            programs: Mutex::default(),
            scratch: scratch::Pool::default(),
        })))
    }

    /// The queue that the algorithms run on.
    pub fn queue(&self) -> &Queue {
        &self.0.queue
    }
}

impl fmt::Debug for Algorithms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Algorithms").field(self.queue()).finish()
    }
}

/// The locks guard caches, which a panic cannot leave half-changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes a doctest of the README's program.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
