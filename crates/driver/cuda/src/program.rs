//! Built programs and their kernels.

use std::any::Any;
use std::sync::Arc;

use ferrocl_abi::program::Program;
use ferrocl_abi::target::{GPU_SUB_GROUP_SIZES, WARP};
use ferrocl_device::{Error, Executable, Kernel, KernelLimits, Launch, Result};
use ferrocl_jit::compiler::Module;

use crate::description::MAX_GROUP_SIZE;
use crate::gpu::Gpu;
use crate::stream::Encoder;
use crate::versions::Versions;
use crate::{build, launch, memory};

pub struct GpuExecutable {
    gpu: &'static Gpu,
    module: Arc<Module>,
    log: String,
}

impl GpuExecutable {
    pub fn new(gpu: &'static Gpu, program: Arc<Program>) -> Result<Self> {
        let module = Module::new(program);
        Ok(Self { gpu, log: build::assemble_early(gpu, &module)?, module })
    }
}

impl Executable for GpuExecutable {
    fn kernel(self: Arc<Self>, index: usize) -> Result<Arc<dyn Kernel>> {
        Ok(Arc::new(GpuKernel::new(self, index)?))
    }

    fn log(&self) -> &str {
        &self.log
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
    /// All memory that the launch names must be valid until the stream has done it.
    pub unsafe fn submit(&self, encoder: &Encoder<'_>, launch: &Launch<'_>) -> Result<()> {
        if let Some(variables) = launch.variables {
            memory::context_of(variables).check()?;
        }
        // SAFETY: by the caller's promise.
        unsafe { launch::submit(encoder, &self.versions, launch, launch.variables_address()) }
    }
}

impl Kernel for GpuKernel {
    fn limits(&self) -> Result<KernelLimits> {
        let kernel = self.versions.kernel();
        let size = kernel.required_sub_group_size.unwrap_or(WARP);
        if !GPU_SUB_GROUP_SIZES.contains(&size) {
            let cause = format!("`{}` requires sub-groups of {size}, not one of {GPU_SUB_GROUP_SIZES:?}", kernel.name);
            return Err(Error::OutOfResources(cause));
        }
        Ok(KernelLimits {
            max_group_size: MAX_GROUP_SIZE,
            preferred_group_multiple: WARP.into(),
            sub_group_size: size.into(),
            local_bytes: kernel.local_bytes,
            private_bytes: kernel.private_bytes,
        })
    }

    /// The host prints for a kernel when that has ended.
    fn suits_stream(&self) -> bool {
        !self.versions.kernel().prints
    }

    unsafe fn prepare(&self, launch: &Launch<'_>) -> Result<()> {
        let current = self.executable.gpu.enter()?;
        let mut choice = self.versions.choose(current.context, launch)?;
        let launch = &Launch { range: choice.range, ..*launch };
        self.versions.recall(&mut choice, launch);
        Ok(())
    }

    fn suggest_local_size(&self, global: [u64; 3], uniform: bool) -> [u64; 3] {
        self.executable.gpu.description.geometry().suggest(global, uniform)
    }
}
