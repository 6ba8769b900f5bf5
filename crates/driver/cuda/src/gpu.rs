//! One GPU.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use ferrocl_abi::program::Program;
use ferrocl_abi::target::{OLDEST_COMPUTE_CAPABILITY, Target};
use ferrocl_device::{
    Command, Description, Device, Executable, Heap, ImageView, MemoryRequest, Owner, PageableMemory, QueuePriority,
    Resource, Result, Stream, Token,
};
use ferrocl_os::process::lock;

use crate::clock::Clock;
use crate::driver::{Attribute, Context, CudaDevice, CudaStream, Current, LazyCurrent, Memory, Registration};
use crate::fill::Fillers;
use crate::program::GpuExecutable;
use crate::stream::{Encoder, GpuStream, OpenStreams};
use crate::{description, image, memory, staging};

pub struct Gpu {
    pub cuda_device: CudaDevice,
    pub description: Description,
    pub target: Target,
    pub clock: Clock,
    /// Keeps freed records, since the driver's `free` waits until the whole GPU is idle.
    pub image_records: Arc<Heap>,
    pub fillers: Mutex<Option<Arc<Fillers>>>,
    pub streams: OpenStreams,
    pub spare_stages: Pool<staging::Stage>,
    pub spare_outputs: Pool<Memory>,
    spare_streams: Pool<CudaStream>,
}

impl Gpu {
    pub fn new(cuda_device: CudaDevice) -> std::result::Result<Self, String> {
        let gpu = Self::examine(cuda_device).map_err(|error| error.to_string())?;
        match gpu.target {
            Target::Nvidia { compute_capability: found } if found < OLDEST_COMPUTE_CAPABILITY => {
                let (name, major, minor) = (&gpu.description.name, found / 10, found % 10);
                Err(format!("{name} is too old: it has compute capability {major}.{minor}, and 7.0 is needed"))
            }
            _ => Ok(gpu),
        }
    }

    fn examine(cuda_device: CudaDevice) -> Result<Self> {
        let (major, minor) =
            (cuda_device.attribute(Attribute::CapabilityMajor)?, cuda_device.attribute(Attribute::CapabilityMinor)?);
        let compute_capability = major * 10 + minor;
        let description = description::describe(&cuda_device, compute_capability)?;
        Ok(Self {
            image_records: Heap::new(&description.memory),
            description,
            target: Target::Nvidia { compute_capability },
            cuda_device,
            clock: Clock::default(),
            fillers: Mutex::default(),
            streams: OpenStreams::default(),
            spare_stages: Pool::default(),
            spare_outputs: Pool::default(),
            spare_streams: Pool::default(),
        })
    }

    pub fn enter(&'static self) -> Result<Current> {
        self.cuda_device.enter()
    }

    /// Gives `submit` a stream of its own, and waits for all that it sent there.
    pub fn do_now<T>(&'static self, submit: impl FnOnce(&Encoder<'_>) -> Result<T>) -> Result<T> {
        let cuda = &LazyCurrent::from(self.enter()?);
        let current = cuda.get()?;
        let encoder = |stream: &mut CudaStream| {
            let result = submit(&Encoder { gpu: self, cuda, stream, recording: None });
            stream.checkpoint(current, false)?.wait(current).and(result)
        };
        self.spare_streams.lend(current, || CudaStream::new(current), encoder)
    }
}

impl Device for &'static Gpu {
    fn description(&self) -> &Description {
        &self.description
    }

    fn allocate(&self, request: MemoryRequest) -> Result<Resource> {
        memory::allocate(self, request)
    }

    unsafe fn clear(&self, resource: &Resource, request: MemoryRequest) -> Result<()> {
        // SAFETY: by the caller's promise.
        unsafe { memory::clear(self, resource, request) }
    }

    fn can_reuse(&self, resource: &Resource) -> bool {
        memory::context_of(resource).enter().is_ok()
    }

    unsafe fn pin(&self, memory: &PageableMemory, size: u64) -> Option<Box<dyn Any + Send + Sync>> {
        // SAFETY: the caller keeps the memory.
        Some(Box::new(unsafe { Registration::new(&self.enter().ok()?, memory.address(), size) }.ok()?))
    }

    fn prefetch(&self, bytes: Range<u64>, to_host: bool) {
        let target = (!to_host).then_some(&self.cuda_device);
        // If this fails, the pages still move when they are touched.
        let _ = self.do_now(|encoder| {
            encoder.stream.prefetch(encoder.current()?, bytes.start, bytes.end - bytes.start, target)
        });
    }

    fn view_image(&self, image: &ImageView<'_>) -> Result<Token> {
        image::view(self, image)
    }

    fn load(&self, program: Arc<Program>, _: Owner) -> Result<Arc<dyn Executable>> {
        Ok(Arc::new(GpuExecutable::new(self, program)?))
    }

    unsafe fn run(&self, command: &Command<'_>, _: Range<u32>) -> Result<()> {
        if let Command::Launch(launch) = command
            && let Some(variables) = launch.variables
        {
            // The destructor of a program from before a reset must not start the GPU again.
            memory::context_of(variables).enter()?;
        }
        // SAFETY: the caller keeps the memory valid, and `do_now` waits.
        self.do_now(|encoder| unsafe { encoder.submit(command) })
    }

    fn open_stream(&self, priority: QueuePriority) -> Result<Option<Box<dyn Stream>>> {
        Ok(Some(Box::new(GpuStream::new(self, priority)?)))
    }
}

/// Things that are slow to make, and so are kept between uses for as long as their context lasts.
pub struct Pool<T>(Mutex<Vec<(&'static Context, T)>>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Pool<T> {
    pub fn lend<R>(
        &self,
        current: &Current,
        make: impl FnOnce() -> Result<T>,
        encoder: impl FnOnce(&mut T) -> Result<R>,
    ) -> Result<R> {
        let spare = std::iter::from_fn(|| lock(&self.0).pop()).find(|(context, _)| !context.is_gone());
        let mut item = spare.map_or_else(make, |(_, item)| Ok(item))?;
        let result = encoder(&mut item);
        lock(&self.0).push((current.context, item));
        result
    }
}
