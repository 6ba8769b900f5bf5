//! Programs.

mod builder;

use std::ffi::CString;
use std::ptr;

pub use builder::{PendingProgram, ProgramBuilder};
use opencl_sys::*;

use crate::handle::{Handle, ProgramClass};
use crate::info::{self, Decode, read_bytes};
use crate::{Code, Context, Device, Error, Kernel, Result};

/// Kernels, built for all devices of a context.
#[derive(Clone)]
pub struct Program(pub(crate) Handle<ProgramClass>);

wrapper!(Program, cl_program, program, 0);

impl Program {
    from_raw!(cl_program);

    fn wrap(handle: Handle<ProgramClass>) -> Result<Self> {
        Ok(Self(handle))
    }

    /// Builds OpenCL C with no options. [`ProgramBuilder`] has the rest.
    pub fn build(context: &Context, source: &str) -> Result<Self> {
        ProgramBuilder::source(source).build(context)
    }

    /// The program's context.
    pub fn context(&self) -> Result<Context> {
        // SAFETY: the query names a context.
        unsafe { Context::of(&self.0, CL_PROGRAM_CONTEXT) }
    }

    /// The devices that it is for.
    pub fn devices(&self) -> Result<Vec<Device>> {
        // SAFETY: the query names devices.
        Ok(unsafe { self.0.related(CL_PROGRAM_DEVICES) }?.into_iter().map(Device).collect())
    }

    /// The kernel of this name.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let (driver, text) = (self.driver(), CString::new(name).unwrap_or_default());
        // SAFETY: the program is alive, and the name ends in a zero.
        match unsafe { create!(driver, clCreateKernel(self.as_raw(), text.as_ptr())) } {
            Err(error) if error.code() == Some(Code::INVALID_KERNEL_NAME) || text.is_empty() => {
                Err(Error::NoKernel { name: name.into(), available: self.info(info::program::KERNEL_NAMES)? })
            }
            // SAFETY: the kernel comes with one reference.
            created => Kernel::wrap(unsafe { Handle::adopt(driver, created?) }),
        }
    }

    /// All its kernels.
    pub fn kernels(&self) -> Result<Vec<Kernel>> {
        self.info(info::program::KERNEL_NAMES)?.iter().map(|name| self.kernel(name)).collect()
    }

    /// The compiler's messages. Those that several devices share stand once.
    pub fn log(&self) -> Result<String> {
        let mut logs = Vec::new();
        for device in self.devices()? {
            // SAFETY: the program and the device are alive, and `read_bytes` passes room for `size` bytes.
            let log = String::decode(&read_bytes(|size, value, needed| unsafe {
                let (program, device) = (self.as_raw(), device.as_raw());
                call!(self.driver(), clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, value, needed))
            })?)?;
            if !log.trim().is_empty() && !logs.contains(&log) {
                logs.push(log);
            }
        }
        Ok(logs.join("\n"))
    }

    /// One binary for each of its [devices](Self::devices), as [`ProgramBuilder::binaries`] takes them.
    pub fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        let mut binaries: Vec<_> =
            self.info(info::program::BINARY_SIZES)?.into_iter().map(|size| vec![0u8; size]).collect();
        let mut places: Vec<_> = binaries.iter_mut().map(Vec::as_mut_ptr).collect();
        let (size, places) = (size_of_val(&places[..]), places.as_mut_ptr().cast());
        // SAFETY: each place has the room that the driver asked for.
        unsafe {
            call!(self.driver(), clGetProgramInfo(self.as_raw(), CL_PROGRAM_BINARIES, size, places, ptr::null_mut()))
        }?;
        Ok(binaries)
    }
}
