//! Programs and kernels on a device.

use std::any::Any;
use std::sync::Arc;

use ferrocl_abi::message::{Built, Compile, Failure, Link};
use serde::{Deserialize, Serialize};

use crate::{Launch, Result};

/// A device's own compiler, such as another vendor's. Its log becomes the build log.
///
/// The [`Program`](ferrocl_abi::program::Program) that it returns describes the kernels as usual. Its `ir` may hold any
/// bytes, which go into program binaries, and come back to [`Compiler::link`] and
/// [`Device::load`](crate::Device::load).
pub trait Compiler: Send + Sync {
    /// Compiles OpenCL C or SPIR-V, and links it too if the request says so.
    fn compile(&self, request: &Compile) -> std::result::Result<Built, Failure>;

    fn link(&self, request: &Link) -> std::result::Result<Built, Failure>;
}

/// A built program. It has no state: its variables come with each launch.
pub trait Executable: Send + Sync {
    /// The kernel at `index` in [`Program::kernels`](ferrocl_abi::program::Program::kernels). The runtime asks once for
    /// each, when it is first needed.
    fn kernel(self: Arc<Self>, index: usize) -> Result<Arc<dyn Kernel>>;

    /// What the device adds to the build log.
    fn log(&self) -> &str {
        ""
    }

    /// What a program binary holds in place of the `ir` that was loaded, for a compiler whose binaries take time to
    /// make. The `ir` that such a [`Compiler`] returns for an executable need only serve one load.
    fn export(&self) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }
}

/// A kernel without arguments. The device finds its own type again through [`Any`].
pub trait Kernel: Any + Send + Sync {
    /// The same on every call. The runtime asks once, before the first launch or query.
    fn limits(&self) -> Result<KernelLimits>;

    /// The local size for a launch that names none, of a kernel that requires none. It is within the limits, and
    /// divides `global` if `uniform`. No size of `global` is zero.
    fn suggest_local_size(&self, global: [u64; 3], uniform: bool) -> [u64; 3];

    /// Whether the kernel is proved never to write through the pointer at `index`, so that copies of its buffer on
    /// other devices stay valid. `const` is no proof, since a cast removes it. The runtime asks once.
    fn only_reads(&self, _index: usize) -> bool {
        false
    }

    /// The answer to a query of `clGetKernelSubGroupInfo`, unless it follows from [`KernelLimits::sub_group_size`].
    /// `input` has up to three numbers. An answer of one number comes first.
    fn sub_group_info(&self, _name: u32, _input: &[u64]) -> Result<Option<[u64; 3]>> {
        Ok(None)
    }

    /// False if the host must see each launch to its end, which only [`Device::run`](crate::Device::run) does.
    fn suits_stream(&self) -> bool {
        true
    }

    /// Tells of the kernel's first launch while that is behind other commands, so that its code can be made meanwhile.
    /// It must not wait. The launch has no `variables` yet, and its buffers may not be on the device.
    ///
    /// # Safety
    /// The resources that the launch names must be valid during the call.
    unsafe fn prefetch_code(&self, _launch: &Launch<'_>) {}

    /// Makes the code that a launch of this kernel needs, so that a profile does not count that as running.
    ///
    /// # Safety
    /// As for [`Device::run`](crate::Device::run).
    unsafe fn prepare(&self, _launch: &Launch<'_>) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelLimits {
    pub max_group_size: u64,
    pub preferred_group_multiple: u64,
    pub sub_group_size: u64,
    /// Without the local arguments.
    pub local_bytes: u64,
    pub private_bytes: u64,
}
