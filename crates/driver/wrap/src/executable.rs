//! A built program.

use std::sync::{Arc, Mutex};

use ferrocl_abi::program as abi;
use ferrocl_device::{Error, Executable, Kernel, Result};
use ferrocl_os::process::lock;

use crate::compiler::{Body, Code, log_of};
use crate::device::Wrapped;
use crate::driver::{self, Program};
use crate::kernel::WrappedKernel;

pub struct Loaded {
    pub device: &'static Wrapped,
    pub description: Arc<abi::Program>,
    pub program: Program,
    log: String,
    /// The `ir` with the driver's binary in it, once that has been asked for. A program asks for the size first, so it
    /// must not change. Absent if the description has it already.
    exported: Option<Mutex<Option<Vec<u8>>>>,
}

impl Loaded {
    pub fn new(device: &'static Wrapped, description: Arc<abi::Program>) -> Result<Self> {
        let _hold = device.enter()?;
        let code = Code::read(device, &description.ir)?;
        let (program, log, exported) = match &code.body {
            Body::Ticket(ticket) => {
                let program = device.programs.take_executable(*ticket);
                let program = program.ok_or_else(|| Error::OutOfResources("the binary has no code".into()))?;
                (program, String::new(), Some(Mutex::default()))
            }
            Body::Binary(binary) => {
                let program = device.context()?.program_of_binary(binary)?;
                let outcome = program.build(&code.facts.options);
                driver::note_use();
                let log = log_of(&program);
                outcome.map_err(|refusal| Error::OutOfResources(format!("{refusal}\n{log}").trim_end().into()))?;
                (program, log, None)
            }
        };
        Ok(Self { device, description, program, log, exported })
    }
}

impl Executable for Loaded {
    fn kernel(self: Arc<Self>, index: usize) -> Result<Arc<dyn Kernel>> {
        Ok(Arc::new(WrappedKernel::new(self, index)?))
    }

    fn log(&self) -> &str {
        &self.log
    }

    fn export(&self) -> Result<Option<Vec<u8>>> {
        let Some(exported) = &self.exported else { return Ok(None) };
        let _hold = self.device.enter()?;
        let mut exported = lock(exported);
        if exported.is_none() {
            let mut code = Code::read(self.device, &self.description.ir)?;
            code.body = Body::Binary(self.program.binary()?.into());
            *exported = Some(code.write(self.device));
        }
        Ok(exported.clone())
    }
}
