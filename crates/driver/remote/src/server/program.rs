//! Building and loading programs.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ferrocl_abi::binary;
use ferrocl_abi::message::{Built, Failure};
use ferrocl_abi::program::{self as abi, Program, ProgramKind};
use ferrocl_device::{Compiler, Device, Error, Executable, KernelLimits, Owner, Result};
use serde::de::DeserializeOwned;

use super::objects::unknown;
use crate::protocol::{Answer, KernelFacts};

pub struct Loaded {
    pub executable: Arc<dyn Executable>,
    kernels: Vec<Result<Arc<Kernel>>>,
}

pub struct Kernel {
    pub code: Arc<dyn ferrocl_device::Kernel>,
    pub limits: Result<KernelLimits>,
    pub binary: Arc<Program>,
    pub was_launched: AtomicBool,
    index: usize,
}

impl Kernel {
    pub fn signature(&self) -> &abi::Kernel {
        &self.binary.kernels[self.index]
    }

    fn facts(&self) -> KernelFacts {
        let only_reads = (0..self.signature().arguments.len()).filter(|&index| self.code.only_reads(index)).collect();
        KernelFacts { limits: self.limits.clone(), only_reads }
    }
}

impl Loaded {
    /// No machine code is made until a launch needs it.
    pub fn new(device: &dyn Device, bytes: &[u8], owner: Owner) -> Result<Self> {
        let unusable = |cause: String| Error::OutOfResources(format!("the server cannot use the program: {cause}"));
        let binary = Arc::new(binary::decode(bytes).map_err(|error| unusable(error.to_string()))?);
        if binary.kind != ProgramKind::Executable {
            return Err(unusable("it is not executable".into()));
        }
        let executable = device.load(binary.clone(), owner)?;
        let kernel = |index| {
            let code = executable.clone().kernel(index)?;
            let (limits, binary) = (code.limits(), binary.clone());
            Ok(Arc::new(Kernel { code, limits, binary, was_launched: false.into(), index }))
        };
        Ok(Self { kernels: (0..binary.kernels.len()).map(kernel).collect(), executable })
    }

    pub fn answer(&self) -> Answer {
        let facts = |kernel: &Result<Arc<Kernel>>| kernel.as_deref().map(Kernel::facts).map_err(Error::clone);
        Answer::Loaded { log: self.executable.log().into(), kernels: self.kernels.iter().map(facts).collect() }
    }

    pub fn kernel(&self, index: usize) -> io::Result<Arc<Kernel>> {
        self.kernels.get(index).and_then(|kernel| kernel.clone().ok()).ok_or_else(unknown)
    }
}

/// Gives the request in `bytes` to a `step` of the device's own compiler.
pub fn build<R: DeserializeOwned>(
    device: &dyn Device,
    bytes: &[u8],
    step: impl FnOnce(&dyn Compiler, &R) -> std::result::Result<Built, Failure>,
) -> Result<(Answer, Vec<u8>)> {
    /// A message has a limit, and another vendor's log may have none.
    const LOG_CHARACTERS: usize = 2 << 20;
    let (Some(compiler), Ok(request)) = (device.compiler(), postcard::from_bytes(bytes)) else {
        return Err(Error::OutOfResources("the server cannot read the request for a build".into()));
    };
    let cut = |log: &str| log.chars().take(LOG_CHARACTERS).collect();
    Ok(match step(compiler, &request) {
        Ok(Built { program, log, .. }) => (Answer::Built(cut(&log)), binary::encode(&program)),
        Err(Failure { cause, log }) => (Answer::NotBuilt(Failure { cause, log: cut(&log) }), Vec::new()),
    })
}
