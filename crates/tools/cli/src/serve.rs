//! `ferrocl serve`: offers this machine's devices to a driver on another.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use ferrocl_runtime::Platform;
use opencl_sys::CL_DEVICE_TYPE_ALL;

/// Offer this machine's devices on the standard streams, to a program that has FERROCL_REMOTE set
#[derive(clap::Args)]
#[command(after_help = "The driver starts this through ssh. Example, on the other machine:\n  \
    FERROCL_REMOTE=me@this-host ferrocl devices")]
pub struct Arguments {}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(!io::stdin().is_terminal(), "a driver starts this command: set FERROCL_REMOTE on the other machine");
        // A server offers no remote devices of its own, so no chain of hosts can close into a ring.
        let platform = Platform::new(&[
            &ferrocl_cpu::CpuBackend,
            &ferrocl_cuda::CudaBackend,
            &ferrocl_vulkan::VulkanBackend,
            &ferrocl_wrap::WrapBackend,
        ]);
        let devices = || platform.devices(CL_DEVICE_TYPE_ALL).iter().flatten().map(|it| it.backend().clone()).collect();
        let outcome = ferrocl_remote::serve(devices);
        if let Err(error) = &outcome {
            // There is nobody to tell if standard error is closed.
            let _ = writeln!(io::stderr(), "ferrocl: the server leaves its client: {error}");
        }
        // SAFETY: the call has no preconditions. Exit handlers could wait for kernels that nobody wants any more.
        unsafe { libc::_exit(outcome.is_err().into()) }
    }
}
