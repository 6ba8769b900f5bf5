//! One wrapped device.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use ferrocl_abi::program::Program;
use ferrocl_device::{
    Command, Compiler, Description, Device, Error, Executable, ImageView, MemoryRequest, Owner, QueuePriority,
    Resource, Result, Stream, Token,
};
use ferrocl_os::exit::Hold;
use ferrocl_os::process::{self, lock};
use opencl_sys::*;

use crate::buffer::Buffer;
use crate::clock::Clock;
use crate::driver::{self, Context, DeviceId, Query, Queue, Sampler};
use crate::executable::Loaded;
use crate::programs::Programs;
use crate::stream::WrappedStream;

pub struct Wrapped {
    pub description: Description,
    pub clock: Clock,
    pub programs: Programs,
    id: DeviceId,
    /// It serves all of Ferrocl's contexts, and is made on first use.
    context: OnceLock<Context>,
    opening: Mutex<()>,
    /// By their value in OpenCL C.
    samplers: Mutex<HashMap<u64, Arc<Sampler>>>,
    /// For [`Device::run`], whose callers each need one of their own.
    idle_streams: Mutex<Vec<WrappedStream>>,
    loss: OnceLock<String>,
}

impl Wrapped {
    pub fn new(id: DeviceId, description: Description, context: Option<Context>) -> Self {
        let context = context.map_or_else(OnceLock::new, OnceLock::from);
        let (clock, programs, opening, samplers, idle_streams, loss) = Default::default();
        Self { description, clock, programs, id, context, opening, samplers, idle_streams, loss }
    }

    fn check(&self) -> Result<()> {
        if driver::is_inherited() {
            return Err(Error::Lost("a wrapped driver does not survive fork".into()));
        }
        self.loss.get().map_or(Ok(()), |cause| Err(Error::Lost(cause.clone())))
    }

    /// Must come before the driver is called, and before any lock is taken. An exit waits for the result.
    pub fn enter(&self) -> Result<Hold> {
        self.check()?;
        Ok(Hold::awaited())
    }

    pub fn context(&self) -> Result<&Context> {
        if let Some(context) = self.context.get() {
            return Ok(context);
        }
        let _guard = lock(&self.opening);
        if let Some(context) = self.context.get() {
            return Ok(context);
        }
        let made = process::as_own_threads(|| self.id.create_context())?;
        driver::note_use();
        Ok(self.context.get_or_init(|| made))
    }

    /// `bits` are the `CLK_*` flags.
    pub fn sampler(&self, bits: u64) -> Result<Arc<Sampler>> {
        const NORMALIZED: u64 = 1;
        const ADDRESSING: u64 = 0xe;
        const LINEAR: u64 = 0x20;
        Ok(match lock(&self.samplers).entry(bits) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(place) => {
                let addressing = CL_ADDRESS_NONE + ((bits & ADDRESSING) >> 1) as u32;
                let filter = if bits & LINEAR != 0 { CL_FILTER_LINEAR } else { CL_FILTER_NEAREST };
                place
                    .insert(Arc::new(self.context()?.create_sampler(bits & NORMALIZED != 0, addressing, filter)?))
                    .clone()
            }
        })
    }

    /// Follows a failure. OpenCL has no code for a device that has gone, or for a context that a kernel's fault has
    /// ruined. So a command that cannot fail otherwise is tried.
    pub fn diagnose(&'static self, error: Error) -> Error {
        let works = |context| {
            let mut queue = Queue::new(context)?;
            queue.fill(&context.create_buffer(4)?, 0, 4, &[0; 4])?;
            queue.last_event()?.wait()
        };
        let is_gone = |context| works(context).is_err_and(|refusal| Error::from(refusal) != Error::OutOfMemory);
        if error == Error::OutOfMemory || self.is_lost() {
            return self.check().err().unwrap_or(error);
        }
        if self.id.is_set(CL_DEVICE_AVAILABLE) && !self.context.get().is_some_and(is_gone) {
            return error;
        }
        Error::Lost(self.loss.get_or_init(|| error.to_string()).clone())
    }
}

impl Device for &'static Wrapped {
    fn description(&self) -> &Description {
        &self.description
    }

    fn is_lost(&self) -> bool {
        self.check().is_err()
    }

    fn allocate(&self, request: MemoryRequest) -> Result<Resource> {
        let _hold = self.enter()?;
        // Drivers differ in the code that they give for a lack of memory.
        let made = self.context()?.create_buffer(request.size).map_err(|refusal| match refusal.code {
            CL_OUT_OF_RESOURCES | CL_INVALID_BUFFER_SIZE => Error::OutOfMemory,
            _ => self.diagnose(refusal.into()),
        })?;
        Ok(Resource::opaque(Buffer::new(made, request.size)))
    }

    fn view_image(&self, view: &ImageView<'_>) -> Result<Token> {
        let _hold = self.enter()?;
        Buffer::of(view.pixels).images.add(self.context()?, view)
    }

    fn compiler(&self) -> Option<&dyn Compiler> {
        Some(self)
    }

    fn load(&self, program: Arc<Program>, _: Owner) -> Result<Arc<dyn Executable>> {
        Ok(Arc::new(Loaded::new(self, program)?))
    }

    unsafe fn run(&self, command: &Command<'_>, _: Range<u32>) -> Result<()> {
        self.check()?;
        let idle = lock(&self.idle_streams).pop();
        let mut stream = idle.map_or_else(|| WrappedStream::open(self), Ok)?;
        // SAFETY: the caller keeps the memory valid until the fence below has been reached.
        let submitted = unsafe { stream.submit(command) };
        // A command that was refused may have been started in part.
        let reached = stream.fence(false).and_then(|fence| fence.wait());
        lock(&self.idle_streams).push(stream);
        submitted.and(reached)
    }

    fn open_stream(&self, _: QueuePriority) -> Result<Option<Box<dyn Stream>>> {
        Ok(Some(Box::new(WrappedStream::open(self)?)))
    }
}
