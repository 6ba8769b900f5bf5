//! What the runtime asks of a device. A device runs commands that are already valid, and knows no OpenCL handle.
//!
//! Memory is named by address, in one space that the host and all devices share without overlap. The runtime keeps
//! alive all that a command names until the command has finished, and moves buffers between devices by itself.

mod command;
mod description;
mod error;
mod memory;
mod program;
mod stream;

use std::ops::Range;
use std::sync::Arc;

use ferrocl_abi::launch::Image;
use ferrocl_abi::program::{ImageShape, Program};

pub use command::{Bounds, Command, Extent, Launch, NdRange, Place, Span};
pub use description::{Description, DeviceKind, ImageLimits};
pub use error::{Error, Result};
pub use memory::{GUARD_BYTES, LARGEST_ZEROED, MemoryRequest, Owner, PageableMemory, Residence};
pub use program::{Executable, Kernel, KernelLimits};
pub use stream::{Graph, Mark, Stream};

/// The least alignment of all memory that a device allocates: the size of `long16`.
pub const ALIGNMENT: u64 = 128;

/// A family of devices, which is not looked for until a program asks for its kind.
#[derive(Clone, Copy)]
pub struct Backend {
    pub kind: DeviceKind,
    pub discover: fn() -> Vec<Arc<dyn Device>>,
}

pub trait Device: Send + Sync {
    fn description(&self) -> &Description;

    /// Allocates memory between two [guards](GUARD_BYTES). Neither shows anything that another owner has released, and
    /// up to [`LARGEST_ZEROED`] bytes hold zeros. Only a device that [has it](Description::has_managed_memory) is asked
    /// for managed memory.
    fn allocate(&self, request: MemoryRequest) -> Result<Box<dyn Resource>>;

    /// Makes copies to and from the first `size` bytes faster until the result is dropped, if the device can.
    ///
    /// # Safety
    /// The memory must outlive the result.
    unsafe fn pin(&self, _memory: &PageableMemory, _size: u64) -> Option<Box<dyn Resource>> {
        None
    }

    /// Moves pages of managed memory to this device or to the host, which is faster than their moving when touched.
    fn prefetch(&self, _bytes: Range<u64>, _to_host: bool) {}

    /// Makes what a kernel takes for an image whose pixels lie in this device's memory, as `image` describes.
    fn view_image(&self, image: &Image, shape: ImageShape) -> Result<Box<dyn Resource>>;

    /// Makes a queue of `size` bytes for kernels to enqueue to. Only devices with that feature are asked.
    fn create_device_queue(&self, _size: u32, _profiling: bool) -> Result<Box<dyn Resource>> {
        Err(Error::OutOfResources("the device has no queues of its own".into()))
    }

    /// Takes in an executable program. Each call gives a new set of program-scope variables.
    fn load(&self, program: Arc<Program>, owner: Owner) -> Result<Arc<dyn Executable>>;

    /// Does `command` and returns when it, and all that it enqueued, has finished and printed. `units` are the compute
    /// units that it may use.
    ///
    /// Any number of threads, the host program's among them, may call this at once, and no call may wait for another:
    /// one kernel may be spinning until another has run.
    ///
    /// # Safety
    /// All memory that the command names must be valid until this returns.
    unsafe fn run(&self, command: &Command<'_>, units: Range<u32>) -> Result<()>;

    /// Opens a stream if the device works by itself. The runtime then prefers it to [`Device::run`].
    fn open_stream(&self) -> Result<Option<Box<dyn Stream>>> {
        Ok(None)
    }
}

/// Something that a device holds until this is dropped: memory, an image view or a queue.
pub trait Resource: Send + Sync {
    /// What stands for it in an argument block.
    fn address(&self) -> u64;
}
