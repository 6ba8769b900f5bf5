//! The CPU device: it keeps memory on the host, and runs generated code on a pool of threads.

mod arch;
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
use ferrocl_abi::program::{ImageShape, Program};
use ferrocl_abi::target::Processor;
use ferrocl_device::{
    ALIGNMENT, Backend, Command, Description, Device, DeviceKind, Executable, MemoryRequest, Owner, Resource, Result,
};
pub use kernel::shape::limits as kernel_limits;

pub const BACKEND: Backend = Backend { kind: DeviceKind::Cpu, discover };

/// A processor without SSE4.2 gives no device.
fn discover() -> Vec<Arc<dyn Device>> {
    let device = |processor: Processor| {
        Arc::new(Cpu { description: description::describe(processor.level), processor }) as Arc<dyn Device>
    };
    arch::processor().map(device).into_iter().collect()
}

struct Cpu {
    description: Description,
    processor: Processor,
}

impl Device for Cpu {
    fn description(&self) -> &Description {
        &self.description
    }

    fn allocate(&self, request: MemoryRequest) -> Result<Box<dyn Resource>> {
        Ok(Box::new(memory::Block::new(request.size, request.alignment, request.owner)?))
    }

    fn view_image(&self, image: &Image, _: ImageShape) -> Result<Box<dyn Resource>> {
        Ok(Box::new(ImageView(image.with_hints())))
    }

    fn create_device_queue(&self, _size: u32, _profiling: bool) -> Result<Box<dyn Resource>> {
        // A queue holds nothing, and only needs an address of its own.
        Ok(Box::new(memory::Block::new(1, ALIGNMENT, Owner::DRIVER)?))
    }

    fn load(&self, program: Arc<Program>, owner: Owner) -> Result<Arc<dyn Executable>> {
        Ok(program::Loaded::new(program, owner, self.processor)?)
    }

    unsafe fn run(&self, command: &Command<'_>, units: Range<u32>) -> Result<()> {
        // SAFETY: the caller keeps all that the command names valid.
        unsafe {
            match *command {
                Command::Copy { from, to, extent } => transfer::copy(from, to, extent, units),
                Command::Fill { to, extent, pattern } => transfer::fill(to, extent, pattern, units),
                Command::Launch(ref launch) => return program::run(launch, units),
            }
        }
        Ok(())
    }
}

struct ImageView(Image);

// SAFETY: the record is never changed, and the pixels that it points at are reached only by kernels.
unsafe impl Send for ImageView {}
// SAFETY: as above.
unsafe impl Sync for ImageView {}

impl Resource for ImageView {
    fn address(&self) -> u64 {
        &raw const self.0 as u64
    }
}
