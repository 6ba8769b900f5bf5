//! A built program: the code of its kernels, and how a launch starts.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ferrocl_abi::program::Program;
use ferrocl_abi::target::{Processor, Target};
use ferrocl_check::Checker;
use ferrocl_device::{Error, Executable, Kernel, KernelLimits, Launch, Owner, Result};
use ferrocl_jit::compiler::{Generator, Module};
use ferrocl_os::process::set_once;
use ferrocl_printf as printf;

use crate::debugging::{self, Debugging};
use crate::enqueue::{Family, ROOT};
use crate::host;
use crate::kernel::{self, Call, CpuLoader, Versions, shape};
use crate::services::Services;

pub struct Loaded {
    pub program: Arc<Program>,
    module: Arc<Module>,
    owner: Owner,
    processor: Processor,
    /// By kernel, from its first launch: the usual versions, and the one that shows a debugger its variables.
    versions: Vec<[OnceLock<Arc<Versions>>; 2]>,
    debugging: Option<Debugging>,
}

struct Handle {
    program: Arc<Loaded>,
    index: usize,
}

/// # Safety
/// All memory that the launch names must be valid.
pub unsafe fn run(launch: &Launch<'_>, units: Range<u32>) -> Result<()> {
    let Some(Handle { program, index }) = (launch.kernel as &dyn Any).downcast_ref() else {
        return Err(Error::Fault("the kernel was built for another device".into()));
    };
    crate::huge_pages::catch_up();
    // SAFETY: the caller vouches for the memory.
    unsafe { program.launch(*index, launch, units) }
}

impl Loaded {
    pub fn new(program: Arc<Program>, owner: Owner, processor: Processor) -> Self {
        let versions = program.kernels.iter().map(|_| Default::default()).collect();
        let debugging = Debugging::of(&program);
        Self { module: Module::new(program.clone()), program, owner, processor, versions, debugging }
    }

    pub fn limits(&self, index: usize) -> KernelLimits {
        shape::limits(&self.program.kernels[index], self.processor.level)
    }

    /// Runs a kernel and all that it enqueues.
    ///
    /// # Safety
    /// All memory that the launch names must be valid.
    unsafe fn launch(&self, index: usize, launch: &Launch<'_>, units: Range<u32>) -> Result<()> {
        let family = Family::new(self, launch);
        // SAFETY: the caller vouches for the memory, and blocks reach no other.
        let outcome =
            unsafe { self.run_one(index, launch, units.clone(), &family, ROOT).and_then(|()| family.run(units)) };
        if family.printed.into_inner() {
            printf::flush();
        }
        outcome
    }

    /// # Safety
    /// All memory that the launch names must be valid.
    pub unsafe fn run_one(
        &self,
        index: usize,
        launch: &Launch<'_>,
        units: Range<u32>,
        family: &Family<'_>,
        event: u64,
    ) -> Result<()> {
        let variables = family.variables;
        let checker = if ferrocl_check::is_on() { Checker::new(&self.program.kernels[index], launch) } else { None };
        let units = if checker.is_some() { units.start..units.start + 1 } else { units };
        let services = &Services { family, event, checker: checker.as_deref(), fault: OnceLock::new() };
        let call = Call { versions: self.versions(index)?, launch, variables, owner: self.owner, services };
        // SAFETY: the caller vouches for the memory.
        unsafe { kernel::run(&call, units) }
    }

    fn versions(&self, index: usize) -> Result<&Arc<Versions>> {
        let shows_variables = self.debugging.is_some_and(Debugging::shows_variables);
        let slot = &self.versions[index][usize::from(shows_variables)];
        if let Some(versions) = slot.get() {
            return Ok(versions);
        }
        let mut generator = Generator::new(self.module.clone(), index, Target::Cpu(self.processor))?;
        if self.debugging.is_some() {
            generator = debugging::prepare(generator, shows_variables);
        }
        Ok(set_once(slot, Arc::new(Versions::new(generator))))
    }
}

impl Executable for Loaded {
    fn kernel(self: Arc<Self>, index: usize) -> Result<Arc<dyn Kernel>> {
        Ok(Arc::new(Handle { program: self, index }))
    }
}

impl Kernel for Handle {
    fn limits(&self) -> Result<KernelLimits> {
        Ok(self.program.limits(self.index))
    }

    fn suggest_local_size(&self, global: [u64; 3], uniform: bool) -> [u64; 3] {
        Sizes(self.program.limits(self.index)).suggest_local_size(global, uniform)
    }

    unsafe fn prefetch_code(&self, launch: &Launch<'_>) {
        if let Ok(versions) = self.program.versions(self.index) {
            // SAFETY: the caller vouches for the images.
            versions.prefetch(CpuLoader, &unsafe { kernel::facts_of(versions, launch) });
        }
    }

    unsafe fn prepare(&self, launch: &Launch<'_>) -> Result<()> {
        let versions = self.program.versions(self.index)?;
        // SAFETY: the caller vouches for the memory.
        versions.choose(CpuLoader, &unsafe { kernel::facts_of(versions, launch) }).map(drop)
    }
}

/// Stands for a kernel that the device launches by itself.
pub struct Sizes(pub KernelLimits);

impl Kernel for Sizes {
    fn limits(&self) -> Result<KernelLimits> {
        Ok(self.0)
    }

    fn suggest_local_size(&self, global: [u64; 3], uniform: bool) -> [u64; 3] {
        ferrocl_device::grid::suggest_for_cpu(global, uniform, &self.0, host::units().into())
    }
}
