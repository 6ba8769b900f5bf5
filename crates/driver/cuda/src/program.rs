//! Built programs and their kernels.

use std::any::Any;
use std::sync::{Arc, Mutex, OnceLock};

use ferrocl_abi::program::Program;
use ferrocl_abi::target::WARP;
use ferrocl_device::{
    ALIGNMENT, Error, Executable, Kernel, KernelLimits, Launch, MemoryRequest, NdRange, Owner, Residence, Resource,
    Result,
};
use ferrocl_jit::compiler::Module;
use ferrocl_os::process::lock;

use crate::description::MAX_GROUP_SIZE;
use crate::gpu::Gpu;
use crate::heap::Block;
use crate::stream::Work;
use crate::versions::Versions;
use crate::{grid, launch};

pub struct GpuExecutable {
    gpu: &'static Gpu,
    program: Arc<Program>,
    module: Arc<Module>,
    variables: OnceLock<Block>,
    initializing: Mutex<()>,
}

impl GpuExecutable {
    pub fn new(gpu: &'static Gpu, program: Arc<Program>) -> Self {
        Self {
            gpu,
            module: Module::new(program.clone()),
            program,
            variables: OnceLock::new(),
            initializing: Mutex::new(()),
        }
    }

    /// The address of the program-scope variables, which are made on first use.
    fn variables(&self) -> Result<u64> {
        let layout = &self.program.variables;
        if layout.size == 0 && layout.initializer.is_none() && layout.finalizer.is_none() {
            return Ok(0);
        }
        let _alone = lock(&self.initializing);
        if let Some(block) = self.variables.get() {
            return block.context.check().map(|()| block.address());
        }
        let (size, alignment) = (layout.size, layout.alignment.max(ALIGNMENT));
        let block = Block::new(
            self.gpu,
            MemoryRequest { size, alignment, residence: Residence::Device, owner: Owner::unique() },
        )?;
        // SAFETY: the block has this size, and `do_now` waits.
        self.gpu.do_now(|work| unsafe { work.queue.set_bytes(work.current()?, block.address(), 0, layout.size) })?;
        self.run_hidden(layout.initializer.as_deref(), &block)?;
        Ok(self.variables.get_or_init(|| block).address())
    }

    fn run_hidden(&self, name: Option<&str>, variables: &Block) -> Result<()> {
        let Some(index) = self.program.kernels.iter().position(|kernel| Some(&*kernel.name) == name) else {
            return Ok(());
        };
        let versions = Versions::new(self.gpu, self.module.clone(), index)?;
        let range = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: [1; 3] };
        let launch = Launch {
            kernel: &versions,
            range,
            arguments: &[],
            local_bytes: 0,
            spans: &[],
            unwatched: 0,
            bounds: &[],
            default_queue: 0,
        };
        // SAFETY: the kernel reaches only the variables, and `do_now` waits.
        self.gpu.do_now(|work| unsafe { launch::submit(work, &versions, &launch, variables.address()) })
    }
}

impl Executable for GpuExecutable {
    fn kernel(self: Arc<Self>, index: usize) -> Result<Arc<dyn Kernel>> {
        Ok(Arc::new(GpuKernel::new(self, index)?))
    }
}

impl Drop for GpuExecutable {
    fn drop(&mut self) {
        if let Some(block) = self.variables.get()
            && block.context.enter().is_ok()
            && let Err(error) = self.run_hidden(self.program.variables.finalizer.as_deref(), block)
        {
            ferrocl_os::settings::log(format_args!("the program's destructors did not run: {error}"));
        }
    }
}

pub struct GpuKernel {
    executable: Arc<GpuExecutable>,
    versions: Versions,
}

impl GpuKernel {
    pub fn new(executable: Arc<GpuExecutable>, index: usize) -> Result<Self> {
        Ok(Self { versions: Versions::new(executable.gpu, executable.module.clone(), index)?, executable })
    }

    pub fn of<'a>(launch: &Launch<'a>) -> &'a Self {
        (launch.kernel as &dyn Any).downcast_ref().expect("the kernel is of this device")
    }

    /// # Safety
    /// All memory that the launch names must be valid until the queue has done it.
    pub unsafe fn submit(&self, work: &Work<'_>, launch: &Launch<'_>) -> Result<()> {
        // SAFETY: by the caller's promise.
        unsafe { launch::submit(work, &self.versions, launch, self.executable.variables()?) }
    }
}

impl Kernel for GpuKernel {
    fn limits(&self) -> Result<KernelLimits> {
        self.versions.limits()
    }

    /// The host prints for a kernel when that has ended.
    fn suits_stream(&self) -> bool {
        !self.versions.kernel().prints
    }

    unsafe fn prepare(&self, launch: &Launch<'_>) -> Result<()> {
        let current = self.executable.gpu.enter()?;
        self.executable.variables()?;
        let mut choice = self.versions.choose(current.context, launch)?;
        let launch = &Launch { range: choice.range, ..*launch };
        self.versions.recall(&mut choice, launch);
        Ok(())
    }

    fn suggest_local_size(&self, global: [u64; 3], uniform: bool) -> [u64; 3] {
        self.versions.suggest_local_size(global, uniform)
    }
}

/// Hidden kernels are launched without a [`GpuKernel`].
impl Kernel for Versions {
    fn limits(&self) -> Result<KernelLimits> {
        let kernel = self.kernel();
        if let Some(size) = kernel.required_sub_group_size.filter(|&size| size != WARP) {
            return Err(Error::OutOfResources(format!("`{}` requires sub-groups of {size}, not {WARP}", kernel.name)));
        }
        Ok(KernelLimits {
            max_group_size: MAX_GROUP_SIZE,
            preferred_group_multiple: WARP.into(),
            sub_group_size: WARP.into(),
            local_bytes: kernel.local_bytes,
            private_bytes: kernel.private_bytes,
        })
    }

    fn suggest_local_size(&self, global: [u64; 3], uniform: bool) -> [u64; 3] {
        grid::suggest(global, uniform, self.gpu.description.compute_units)
    }
}
