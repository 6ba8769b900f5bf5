//! A built program's variables on one device, with their constructors and destructors.
//!
//! The block is made and zeroed before the program's first launch, and the compiler's hidden initializer runs on it. If
//! that happened, the finalizer runs when the program, its kernels and its commands are all gone.

use std::sync::{Arc, Mutex, OnceLock};

use ferrocl_abi::program::Program;
use ferrocl_device::{
    ALIGNMENT, Block, Command, Error, Executable, Launch, MemoryRequest, NdRange, Owner, Residence, Resource, Result,
};
use ferrocl_os::process::{PerProcess, lock, set_once};
use ferrocl_os::settings::log;

use crate::Device;

pub(crate) struct Variables {
    device: Arc<Device>,
    owner: Owner,
    binary: Arc<Program>,
    executable: Arc<dyn Executable>,
    /// Set once the initializer has run.
    block: OnceLock<Block>,
    initializing: PerProcess<Mutex<()>>,
}

impl Variables {
    /// None if the program has nothing to keep or to run.
    pub fn of(
        binary: &Arc<Program>,
        executable: &Arc<dyn Executable>,
        device: &Arc<Device>,
        owner: Owner,
    ) -> Option<Arc<Self>> {
        let layout = &binary.variables;
        if layout.size == 0 && layout.initializer.is_none() && layout.finalizer.is_none() {
            return None;
        }
        let (device, binary, executable) = (device.clone(), binary.clone(), executable.clone());
        let (block, initializing) = (OnceLock::new(), PerProcess::new());
        Some(Arc::new(Self { device, owner, binary, executable, block, initializing }))
    }

    /// Present after a successful [`Self::initialize`].
    pub fn resource(&self) -> Option<&Resource> {
        self.block.get().map(|block| &**block)
    }

    /// Does nothing the second time. After a failure, the next launch tries again.
    pub fn initialize(&self) -> Result<()> {
        if self.block.get().is_some() {
            return Ok(());
        }
        let _guard = lock(self.initializing.get_or_init(Mutex::default));
        if self.block.get().is_none() {
            let layout = &self.binary.variables;
            let alignment = layout.alignment.max(ALIGNMENT).checked_next_power_of_two().ok_or(Error::OutOfMemory)?;
            let request = MemoryRequest { size: layout.size, alignment, residence: Residence::Device };
            let block = self.device.heap.allocate_zeroed(&*self.device.backend, request, self.owner)?;
            self.run_hidden(layout.initializer.as_deref(), &block)?;
            set_once(&self.block, block);
        }
        Ok(())
    }

    /// Runs one work-item of the kernel with this name, if there is one.
    fn run_hidden(&self, name: Option<&str>, block: &Resource) -> Result<()> {
        let Some(index) = self.binary.kernels.iter().position(|kernel| Some(&*kernel.name) == name) else {
            return Ok(());
        };
        let kernel = self.executable.clone().kernel(index)?;
        let range = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: [1; 3] };
        let launch = Launch { variables: Some(block), ..Launch::internal(&*kernel, range, &[]) };
        // SAFETY: the launch names only the block.
        unsafe { self.device.backend.run(&Command::Launch(launch), 0..1) }
    }
}

impl Drop for Variables {
    fn drop(&mut self) {
        if let Some(block) = self.block.get()
            && let Err(error) = self.run_hidden(self.binary.variables.finalizer.as_deref(), block)
        {
            log(format_args!("cannot run a program's destructors: {error}"));
        }
    }
}
