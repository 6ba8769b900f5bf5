//! What the runtime asks of a device: the driver's hardware abstraction layer.
//!
//! The traits fit a processor that works in the host's memory, a card with addresses of its own, and a device that
//! gives out only opaque handles, such as one on another machine. A device knows no `cl_*` handle and no error code.
//!
//! # Life cycle
//!
//! ```text
//! Backend ─ discover ─▶ Device ─┬─ allocate ────▶ Resource
//!                               ├─ load ────────▶ Executable ─ kernel ─▶ Kernel
//!                               ├─ run(Command)
//!                               └─ open_stream ─▶ Stream ─ submit(Command), flush, fence ─▶ Fence
//! ```
//!
//! 1. A [`Backend`] is asked for its devices once, when a program first wants one of its kinds.
//! 2. Each [`Device`] gives a [`Description`]. The runtime derives from it the answer to every query, the list of
//!    extensions and the compiler's dialect, and never asks a device for what it has not described.
//! 3. Memory is a [`Resource`] and an offset. An address is something that a device may offer: see [`Addressing`].
//! 4. A program is built by Ferrocl's compiler or by the device's own [`Compiler`], and loaded as an [`Executable`].
//! 5. All work is one of three [`Command`]s. [`Device::run`] does one and waits. A device that works by itself also
//!    has [`Stream`]s, which start commands, and [`Fence`]s, which tell of their end.
//! 6. A device that is [lost](Device::is_lost) fails every later call. Its objects are still dropped as usual.
//!
//! # Who validates what
//!
//! | The runtime | A device |
//! | --- | --- |
//! | checks every rule of OpenCL, and the limits of the description | trusts each command, and checks none of that |
//! | passes a device only its own kernels, fences and resources, or memory that it reaches by address | finds its own types again by a downcast |
//! | keeps all that a command names alive until the command has ended | holds no reference after that |
//! | moves a buffer's bytes to the device before a command needs them | never moves a buffer by itself |
//! | allocates through a [`Heap`], which reuses freed blocks and zeroes small ones | allocates and frees when asked |
//! | makes program-scope variables, and runs their constructors and destructors | sees ordinary fills and launches |
//! | turns an [`Error`] into a code, a failed event and a call of the context's callback | reports what only it can know |
//!
//! The calls that take a command are `unsafe`, since the runtime cannot check a host address or a kernel's accesses.

mod command;
mod description;
mod error;
mod foreign;
pub mod grid;
mod heap;
mod image;
mod memory;
mod program;
pub mod rows;
mod stream;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use ferrocl_abi::program::Program;

pub use command::{AddressedPlace, Bounds, Command, Extent, Launch, Location, MemoryArgument, NdRange, Place, Span};
pub use description::{
    Addressing, Capabilities, Description, DeviceKind, FloatCapabilities, Limits, MemoryModel, NvidiaAttributes,
    PciAddress, Svm, Usm, UsmAccess,
};
pub use error::{Error, Result};
pub use ferrocl_abi::dialect::Features;
pub use foreign::Foreign;
pub use heap::{Block, Heap, LARGEST_ZEROED, Owner};
pub use image::{ImageFormat, ImageSupport, ImageView};
pub use memory::{GUARD_BYTES, MemoryRequest, PageableMemory, Residence, Resource, ResourceRef, Token};
pub use program::{Compiler, Executable, Kernel, KernelLimits};
pub use stream::{Completion, Fence, Graph, QueuePriority, Stream};

/// The least alignment of all memory that a device allocates: the size of `long16`.
pub const ALIGNMENT: u64 = 128;

/// A family of devices.
pub trait Backend: Send + Sync {
    /// Its name in `FERROCL_BACKENDS`.
    fn name(&self) -> &'static str;

    /// The kinds of device that it may find. It is left alone until a program asks for one of them.
    fn kinds(&self) -> &[DeviceKind];

    /// Finds the devices. `is_named` says that the user has listed this back end, and so also wants the devices that it
    /// hides by default. `earlier` are those that other back ends have found.
    fn discover(&self, is_named: bool, earlier: &[&Description]) -> Vec<Arc<dyn Device>>;
}

/// One device. Any number of threads may use it at once.
pub trait Device: Send + Sync {
    /// The same on every call.
    fn description(&self) -> &Description;

    /// Whether the device has gone for good, as after a broken link. Its calls then give [`Error::Lost`].
    fn is_lost(&self) -> bool {
        false
    }

    /// Allocates memory, between two [guards](GUARD_BYTES) if it has an address. A [`Heap`] is the only caller.
    fn allocate(&self, request: MemoryRequest) -> Result<Resource>;

    /// Zeroes a resource that `request` gave, with its guards. The default suits a device that has no guards, and one
    /// that [allocates zeros](MemoryModel::allocates_zeros) is never asked.
    ///
    /// # Safety
    /// Nothing else may be using the resource.
    unsafe fn clear(&self, resource: &Resource, request: MemoryRequest) -> Result<()> {
        let is_on_host =
            request.residence == Residence::Host || self.description().memory.addressing == Addressing::Host;
        let start =
            if is_on_host { Location::Host(resource.known_address()) } else { Location::Resource(resource.into(), 0) };
        let to = Place::row(start);
        let fill = Command::Fill { to, extent: [request.size, 1, 1], pattern: &[0] };
        // SAFETY: the resource has this size, and the caller has it to itself.
        unsafe { self.run(&fill, 0..self.description().compute_units) }
    }

    /// Where kernels find a resource. A device that would have to wait for an address gives it only here.
    fn address_of(&self, resource: &Resource) -> Result<u64> {
        resource.address().ok_or_else(|| Error::OutOfResources("the device has no addresses".into()))
    }

    /// Whether a resource that was freed some time ago still works. One from before a reset does not.
    fn can_reuse(&self, _resource: &Resource) -> bool {
        !self.is_lost()
    }

    /// Makes copies to and from the first `size` bytes faster until the result is dropped, if the device can.
    ///
    /// # Safety
    /// The memory must outlive the result.
    unsafe fn pin(&self, _memory: &PageableMemory, _size: u64) -> Option<Box<dyn Any + Send + Sync>> {
        None
    }

    /// Moves pages of managed memory to this device or to the host, which is faster than their moving when touched.
    fn prefetch(&self, _addresses: Range<u64>, _to_host: bool) {}

    /// Makes what a kernel takes for an image. Only a device with [`Features::IMAGES`] is asked.
    fn view_image(&self, _image: &ImageView<'_>) -> Result<Token> {
        Err(Error::OutOfResources("the device has no images".into()))
    }

    /// Makes a queue of `size` bytes for kernels to enqueue to. Only a device with [`Features::DEVICE_ENQUEUE`] is
    /// asked.
    fn create_device_queue(&self, _size: u32, _profiling: bool) -> Result<Token> {
        Err(Error::OutOfResources("the device has no queues of its own".into()))
    }

    /// What builds this device's programs, if Ferrocl's compiler does not.
    fn compiler(&self) -> Option<&dyn Compiler> {
        None
    }

    /// Takes in an executable program, which may come from a binary that was made for another device. Its kernels must
    /// not find another `owner`'s data in their unset variables.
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
    fn open_stream(&self, _priority: QueuePriority) -> Result<Option<Box<dyn Stream>>> {
        Ok(None)
    }
}
