//! Programs and kernels.

use std::ffi::{CStr, CString, c_void};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use opencl_sys::*;

use super::{Context, DeviceId, Memory, Owned, Query, Result, Sampler, check, functions_of, listed};

/// A list as the calls take it: null if it is empty.
fn pointer_to<T>(items: &[T]) -> *const T {
    if items.is_empty() { null() } else { items.as_ptr() }
}

pub struct Program {
    object: Owned,
    device: DeviceId,
}

pub struct Kernel {
    pub(super) object: Owned,
    device: DeviceId,
}

/// A query that takes something besides its object.
struct About<'a, Object, Subject>(&'a Object, Subject);

impl Context {
    fn program(&self, object: Result<Owned>) -> Result<Program> {
        Ok(Program { object: object?, device: self.device })
    }

    pub fn program_of_source(&self, text: &[u8]) -> Result<Program> {
        // A length of zero stands for a C string.
        let (raw, mut start) = (self.object.raw, if text.is_empty() { c"".as_ptr() } else { text.as_ptr().cast() });
        // SAFETY: there is one text, of this length.
        self.program(unsafe {
            create!(raw, clCreateProgramWithSource(raw, 1, &mut start, &text.len()), clReleaseProgram)
        })
    }

    /// # Safety
    /// The driver must have OpenCL 2.2 or later.
    pub unsafe fn program_of_spirv<'a>(
        &self,
        words: &[u32],
        constants: impl IntoIterator<Item = (u32, &'a [u8])>,
    ) -> Result<Program> {
        let (raw, start) = (self.object.raw, words.as_ptr().cast());
        // SAFETY: the module has this size, and the caller vouches for the function.
        let made = unsafe { create!(raw, clCreateProgramWithIL(raw, start, size_of_val(words)), clReleaseProgram) };
        let program = self.program(made)?;
        for (id, value) in constants {
            let (own, start) = (program.object.raw, value.as_ptr().cast());
            // SAFETY: as above.
            unsafe { call!(raw, clSetProgramSpecializationConstant(own, id, value.len(), start)) }?;
        }
        Ok(program)
    }

    pub fn program_of_binary(&self, binary: &[u8]) -> Result<Program> {
        let (raw, device) = (self.object.raw, &self.device.raw);
        // SAFETY: there is one device and one binary, of this length.
        self.program(unsafe {
            create!(
                raw,
                clCreateProgramWithBinary(raw, 1, device, &binary.len(), &mut binary.as_ptr(), null_mut()),
                clReleaseProgram
            )
        })
    }

    /// A link that fails may still give a program, which has the log.
    pub fn link(&self, options: &CStr, inputs: &[Arc<Program>]) -> (Result<Program>, Result<()>) {
        const NAME: &str = "clLinkProgram";
        let handles: Vec<_> = inputs.iter().map(|input| input.object.raw).collect();
        let (raw, count, mut code) = (self.object.raw, handles.len() as u32, CL_SUCCESS);
        // PoCL keeps the information about arguments only if it is given no options at all.
        let options = if options.is_empty() { null() } else { options.as_ptr() };
        // SAFETY: the lists have these lengths, and a program that is returned is ours.
        unsafe {
            let functions = functions_of(raw);
            let made = (*functions).clLinkProgram.map(|link| {
                link(raw, 1, &self.device.raw, options, count, pointer_to(&handles), None, null_mut(), &mut code)
            });
            (self.program(Owned::new(NAME, made, (*functions).clReleaseProgram)), check(NAME, made.map(|_| code)))
        }
    }
}

impl Program {
    pub fn build(&self, options: &CStr) -> Result<()> {
        let raw = self.object.raw;
        // SAFETY: there is one device, and no callback.
        unsafe { call!(raw, clBuildProgram(raw, 1, &self.device.raw, options.as_ptr(), None, null_mut())) }
    }

    pub fn compile(&self, options: &CStr, headers: &[(CString, Self)]) -> Result<()> {
        let (names, texts): (Vec<_>, Vec<_>) = headers.iter().map(|(name, it)| (name.as_ptr(), it.object.raw)).unzip();
        let (raw, device, count) = (self.object.raw, &self.device.raw, headers.len() as u32);
        let (names, texts) = (pointer_to(&names).cast_mut(), pointer_to(&texts));
        // SAFETY: both lists have this length, and there is no callback.
        unsafe { call!(raw, clCompileProgram(raw, 1, device, options.as_ptr(), count, texts, names, None, null_mut())) }
    }

    pub fn build_info(&self) -> impl Query {
        About(self, self.device)
    }

    pub fn binary(&self) -> Result<Vec<u8>> {
        let mut binary = vec![0_u8; self.value(CL_PROGRAM_BINARY_SIZES)?];
        let mut places = [binary.as_mut_ptr()];
        // SAFETY: there is one place for the one device, of the size that the driver has told.
        unsafe { self.ask(CL_PROGRAM_BINARIES, size_of_val(&places), places.as_mut_ptr().cast(), null_mut()) }?;
        Ok(binary)
    }

    pub fn kernel(&self, name: &CStr) -> Result<Kernel> {
        let raw = self.object.raw;
        // SAFETY: the name is a C string.
        let object = unsafe { create!(raw, clCreateKernel(raw, name.as_ptr()), clReleaseKernel) }?;
        Ok(Kernel { object, device: self.device })
    }

    pub fn kernels(&self) -> Result<Vec<Kernel>> {
        let raw = self.object.raw;
        let handles = listed(null_mut(), |room, place, count| {
            // SAFETY: `listed` passes room for as many handles as it asks for.
            unsafe { call!(raw, clCreateKernelsInProgram(raw, room, place, count)) }
        })?;
        // SAFETY: each handle is a new reference to a kernel.
        let own =
            |made| unsafe { Owned::new("clCreateKernelsInProgram", Some(made), (*functions_of(raw)).clReleaseKernel) };
        handles.into_iter().map(|made| Ok(Kernel { object: own(made)?, device: self.device })).collect()
    }
}

impl Kernel {
    /// # Safety
    /// The bytes must not be taken for a handle, unless they are zeros.
    pub unsafe fn set_bytes(&mut self, index: u32, bytes: &[u8]) -> Result<()> {
        let raw = self.object.raw;
        // SAFETY: the value has this size, and the caller vouches for its meaning.
        unsafe { call!(raw, clSetKernelArg(raw, index, bytes.len(), bytes.as_ptr().cast())) }
    }

    pub fn set_memory(&mut self, index: u32, memory: Option<&Memory>) -> Result<()> {
        self.set_handle(index, memory.map(|memory| &memory.0))
    }

    pub fn set_sampler(&mut self, index: u32, sampler: &Sampler) -> Result<()> {
        self.set_handle(index, Some(&sampler.0))
    }

    fn set_handle(&mut self, index: u32, object: Option<&Owned>) -> Result<()> {
        let address = object.map_or(0, |object| object.raw.expose_provenance());
        // SAFETY: the handle is null or that of a live object.
        unsafe { self.set_bytes(index, bytemuck::bytes_of(&address)) }
    }

    pub fn set_local(&mut self, index: u32, size: u64) -> Result<()> {
        let raw = self.object.raw;
        // SAFETY: the call takes no value.
        unsafe { call!(raw, clSetKernelArg(raw, index, size as usize, null())) }
    }

    pub fn argument_info(&self, index: u32) -> impl Query {
        About(self, index)
    }

    pub fn group_info(&self) -> impl Query {
        About(self, self.device)
    }

    /// # Safety
    /// The driver must have OpenCL 2.1 or later.
    pub unsafe fn sub_group_info<'a>(&'a self, input: &'a [u64]) -> impl Query {
        About(self, input)
    }
}

impl Query for Program {
    unsafe fn ask(&self, name: u32, room: usize, place: *mut c_void, size: *mut usize) -> Result<()> {
        // SAFETY: the caller vouches for the places.
        unsafe { call!(self.object.raw, clGetProgramInfo(self.object.raw, name, room, place, size)) }
    }
}

impl Query for About<'_, Program, DeviceId> {
    unsafe fn ask(&self, name: u32, room: usize, place: *mut c_void, size: *mut usize) -> Result<()> {
        let raw = self.0.object.raw;
        // SAFETY: the caller vouches for the places.
        unsafe { call!(raw, clGetProgramBuildInfo(raw, self.1.raw, name, room, place, size)) }
    }
}

impl Query for Kernel {
    unsafe fn ask(&self, name: u32, room: usize, place: *mut c_void, size: *mut usize) -> Result<()> {
        // SAFETY: the caller vouches for the places.
        unsafe { call!(self.object.raw, clGetKernelInfo(self.object.raw, name, room, place, size)) }
    }
}

impl Query for About<'_, Kernel, u32> {
    unsafe fn ask(&self, name: u32, room: usize, place: *mut c_void, size: *mut usize) -> Result<()> {
        let raw = self.0.object.raw;
        // SAFETY: the caller vouches for the places.
        unsafe { call!(raw, clGetKernelArgInfo(raw, self.1, name, room, place, size)) }
    }
}

impl Query for About<'_, Kernel, DeviceId> {
    unsafe fn ask(&self, name: u32, room: usize, place: *mut c_void, size: *mut usize) -> Result<()> {
        let raw = self.0.object.raw;
        // SAFETY: the caller vouches for the places.
        unsafe { call!(raw, clGetKernelWorkGroupInfo(raw, self.1.raw, name, room, place, size)) }
    }
}

impl Query for About<'_, Kernel, &[u64]> {
    unsafe fn ask(&self, name: u32, room: usize, place: *mut c_void, size: *mut usize) -> Result<()> {
        let (raw, device, input) = (self.0.object.raw, self.0.device.raw, pointer_to(self.1).cast());
        // SAFETY: the caller vouches for the places, and that of `sub_group_info` for the function.
        unsafe { call!(raw, clGetKernelSubGroupInfo(raw, device, name, size_of_val(self.1), input, room, place, size)) }
    }
}
