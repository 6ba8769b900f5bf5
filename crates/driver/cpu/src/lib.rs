//! The CPU device: it keeps memory on the host, and runs generated code on a pool of threads.
//!
//! It has no streams. Each command runs within [`Device::run`], on the calling thread and on as many of the `pool`'s
//! workers as it is worth: copies and fills in `transfer`, and launches in `program` and `kernel`. A running kernel
//! calls back through `services`, to print or to `enqueue` another. Code that names an instruction set is under `arch`.

mod arch;
mod debugging;
mod description;
mod enqueue;
mod host;
mod huge_pages;
mod kernel;
mod memory;
mod pool;
mod program;
mod services;
mod transfer;

use std::ops::Range;
use std::sync::Arc;

pub use arch::processor;
use ferrocl_abi::launch::Image;
use ferrocl_abi::program::Program;
use ferrocl_abi::target::Processor;
use ferrocl_device::{
    ALIGNMENT, Backend, Command, Description, Device, DeviceKind, Executable, ImageView, MemoryRequest, Owner,
    Resource, Result, Token,
};
pub use kernel::shape::limits as kernel_limits;

pub struct CpuBackend;

impl Backend for CpuBackend {
    fn name(&self) -> &'static str {
        "cpu"
    }

    fn kinds(&self) -> &[DeviceKind] {
        &[DeviceKind::Cpu]
    }

    /// An x86 processor without SSE4.2 gives no device.
    fn discover(&self, _is_named: bool, _earlier: &[&Description]) -> Vec<Arc<dyn Device>> {
        let Some(processor) = arch::processor() else { return Vec::new() };
        vec![Arc::new(Cpu { description: description::describe(processor.level), processor })]
    }
}

struct Cpu {
    description: Description,
    processor: Processor,
}

impl Device for Cpu {
    fn description(&self) -> &Description {
        &self.description
    }

    fn allocate(&self, request: MemoryRequest) -> Result<Resource> {
        memory::allocate(request.size, request.alignment)
    }

    fn view_image(&self, image: &ImageView<'_>) -> Result<Token> {
        let record = Arc::new(ImageRecord(image.record().with_hints()));
        Ok(Token::new(&raw const record.0 as u64, record))
    }

    fn create_device_queue(&self, _size: u32, _profiling: bool) -> Result<Token> {
        // A queue holds nothing, and only needs an address of its own.
        let byte = memory::allocate(1, ALIGNMENT)?;
        Ok(Token::new(byte.known_address(), byte))
    }

    fn load(&self, program: Arc<Program>, owner: Owner) -> Result<Arc<dyn Executable>> {
        Ok(Arc::new(program::Loaded::new(program, owner, self.processor)))
    }

    unsafe fn run(&self, command: &Command<'_>, units: Range<u32>) -> Result<()> {
        // SAFETY: the caller keeps all that the command names valid.
        unsafe {
            match *command {
                Command::Copy { from, to, extent } => transfer::copy(from.addressed(), to.addressed(), extent, units),
                Command::Fill { to, extent, pattern } => transfer::fill(to.addressed(), extent, pattern, units),
                Command::Launch(ref launch) => return program::run(launch, units),
            }
        }
        Ok(())
    }
}

struct ImageRecord(Image);

// SAFETY: the record is never changed, and the pixels that it points at are reached only by kernels.
unsafe impl Send for ImageRecord {}
// SAFETY: as above.
unsafe impl Sync for ImageRecord {}
