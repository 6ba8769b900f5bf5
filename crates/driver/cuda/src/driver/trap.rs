//! The word in pinned memory that a kernel sets when it traps.

use ferrocl_device::{Error, Result};
use ferrocl_os::process::lock;

use super::api::{self, fetch};
use super::{Context, Current};

const CU_MEMHOSTALLOC_DEVICEMAP: u32 = 2;
const PAGE_BYTES: u64 = 4096;

/// All launches of a stream between two checkpoints share one.
pub(super) struct TrapFlag {
    context: &'static Context,
    address: u64,
    kernels: Vec<String>,
}

impl TrapFlag {
    pub fn new(current: &Current) -> Result<Self> {
        let spare = lock(&current.context.spare_trap_flags).pop();
        let address = spare.map_or_else(|| add_page(current), Ok)?;
        // SAFETY: the word lasts as long as the context, and no launch has it now.
        unsafe { (address as *mut u32).write_volatile(0) };
        Ok(Self { context: current.context, address, kernels: Vec::new() })
    }

    pub fn address_for(&mut self, kernel: &str) -> u64 {
        if !self.kernels.iter().any(|known| known == kernel) {
            self.kernels.push(kernel.into());
        }
        self.address
    }

    /// The launches must have ended.
    pub fn check(&self, _: &Current) -> Result<()> {
        // SAFETY: the word lasts as long as the context, which is current.
        if unsafe { (self.address as *const u32).read_volatile() } == 0 {
            return Ok(());
        }
        Err(Error::Fault(format!("a work-item of `{}` trapped", self.kernels.join("` or `"))))
    }
}

/// Returns one of the new words, and leaves the others spare.
fn add_page(current: &Current) -> Result<u64> {
    // SAFETY: a context is current.
    let page = fetch(|start| unsafe { api::cuMemHostAlloc(start, PAGE_BYTES, CU_MEMHOSTALLOC_DEVICEMAP) })?;
    lock(&current.context.spare_trap_flags).extend((page..page + PAGE_BYTES).step_by(size_of::<u32>()).skip(1));
    Ok(page)
}

impl Drop for TrapFlag {
    fn drop(&mut self) {
        if !self.context.is_gone() {
            lock(&self.context.spare_trap_flags).push(self.address);
        }
    }
}
