//! From machine code to a kernel that can be launched.

use std::ffi::CString;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use ferrocl_device::Result;

use super::api::{self, Handle, fetch};
use super::launch::{KernelLaunch, Parameters, Shape};
use super::{Context, CudaStream, Current, LazyCurrent};

pub struct Function {
    context: &'static Context,
    module: Handle,
    handle: Handle,
    /// What its registers allow.
    pub max_threads: u64,
    /// The shared memory that a launch may add without asking first.
    allowed_shared_bytes: AtomicU32,
    /// A stream has taken a launch of it. Until then none is held back, so that a refusal is that launch's own.
    is_proven: AtomicBool,
}

const CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: u32 = 0;
const CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;

impl Function {
    /// `image` is what [`assemble`](super::assemble) made.
    pub fn load(current: &Current, image: &[u8], name: &str) -> Result<Self> {
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: the image is whole.
        let module = fetch(|module| unsafe { api::cuModuleLoadData(module, image.as_ptr()) })?;
        let (context, handle) = (current.context, Handle::default());
        let (allowed_shared_bytes, is_proven) = Default::default();
        let mut function = Self { context, module, handle, max_threads: 0, allowed_shared_bytes, is_proven };
        // SAFETY: the module is loaded.
        function.handle = fetch(|handle| unsafe { api::cuModuleGetFunction(handle, module, name.as_ptr()) })?;
        function.max_threads = function.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?.into();
        function.allowed_shared_bytes = function.attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?.into();
        Ok(function)
    }

    fn attribute(&self, attribute: u32) -> Result<u32> {
        // SAFETY: the module is loaded.
        Ok(fetch(|value| unsafe { api::cuFuncGetAttribute(value, attribute, self.handle) })? as u32)
    }

    /// With `is_early`, the kernel may start before the one ahead of it has ended, and must wait for that by itself.
    /// CUDA calls this a programmatic dependent launch.
    ///
    /// # Safety
    /// `parameters` must be the kernel's, and what they name must outlive the launch. So must the function.
    pub unsafe fn launch(
        &self,
        current: &LazyCurrent,
        stream: &CudaStream,
        shape: Shape,
        shared_bytes: u32,
        is_early: bool,
        parameters: Parameters<'_>,
    ) -> Result<()> {
        self.context.check()?;
        // All GPUs since Volta have this much more than the 48 KiB that the device offers.
        const SPARE_SHARED_BYTES: u32 = 16 << 10;
        let allowed = self.allowed_shared_bytes.load(Ordering::Acquire);
        if shared_bytes > allowed {
            let raised = allowed + SPARE_SHARED_BYTES;
            current.get()?;
            // SAFETY: the module is loaded, and its context is current.
            unsafe {
                api::cuFuncSetAttribute(self.handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, raised as i32)
            }
            .check()?;
            self.allowed_shared_bytes.store(raised, Ordering::Release);
        }
        let launch = KernelLaunch { function: self.handle, shape, shared_bytes, is_early };
        let is_proven = self.is_proven.load(Ordering::Relaxed);
        // SAFETY: by the caller's promise.
        unsafe { stream.launch(current, launch, parameters, is_proven) }?;
        if !is_proven && !stream.is_recording() {
            self.is_proven.store(true, Ordering::Relaxed);
        }
        Ok(())
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        // SAFETY: the module is this value's own.
        self.context.release(|| unsafe { api::cuModuleUnload(self.module) });
    }
}
