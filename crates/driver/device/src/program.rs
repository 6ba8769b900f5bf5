//! Programs and kernels on a device.

use std::any::Any;
use std::sync::Arc;

use crate::{Launch, Result};

/// A built program. It runs the program's initializer before the first kernel, and, if that ran, its finalizer when it
/// and all its kernels have been dropped.
pub trait Executable: Send + Sync {
    /// The kernel at `index` in [`Program::kernels`](ferrocl_abi::program::Program::kernels). The runtime asks once for
    /// each, when the host program first creates it.
    fn kernel(self: Arc<Self>, index: usize) -> Result<Arc<dyn Kernel>>;
}

/// A kernel without arguments. The device finds its own type again through [`Any`].
pub trait Kernel: Any + Send + Sync {
    /// The same on every call. The runtime asks once, before the first launch or query.
    fn limits(&self) -> Result<KernelLimits>;

    /// The local size for a launch that names none, of a kernel that requires none. It is within the limits, and
    /// divides `global` if `uniform`. No size of `global` is zero.
    fn suggest_local_size(&self, global: [u64; 3], uniform: bool) -> [u64; 3];

    /// False if the host must see each launch to its end, which only [`Device::run`](crate::Device::run) does.
    fn suits_stream(&self) -> bool {
        true
    }

    /// Makes the code that a launch of this kernel needs, so that a profile does not count that as running.
    ///
    /// # Safety
    /// As for [`Device::run`](crate::Device::run).
    unsafe fn prepare(&self, _launch: &Launch<'_>) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelLimits {
    pub max_group_size: u64,
    pub preferred_group_multiple: u64,
    pub sub_group_size: u64,
    /// Without the local arguments.
    pub local_bytes: u64,
    pub private_bytes: u64,
}
