//! Fences, and what went wrong between two of them.

use std::sync::{Arc, Mutex, OnceLock};

use ferrocl_abi::vulkan::LOOPS_CUT_SHORT;
use ferrocl_device::{ALIGNMENT, Error, Fence, Result};
use ferrocl_os::clock;
use ferrocl_os::process::lock;

use super::clock::Stamp;
use super::recorder::Shared;
use crate::driver::Logical;
use crate::memory::{Allocation, Purpose};

/// The commands between two fences. They may lie in several batches, and share one with others.
#[derive(Default)]
pub struct Segment {
    pub failure: OnceLock<Error>,
    /// The word that a kernel sets when it traps, and the kernels that may.
    trap: Mutex<Option<(Allocation, Vec<String>)>>,
}

impl Segment {
    pub fn trap_flag(&self, logical: &'static Logical, kernel: &str) -> Result<u64> {
        let mut trap = lock(&self.trap);
        let (flag, kernels) = match &mut *trap {
            Some(trap) => trap,
            None => {
                let flag = Allocation::new(logical, Purpose::Staging, size_of::<u32>() as u64, ALIGNMENT)?;
                // SAFETY: the allocation is new, and has room for the word.
                unsafe { flag.pointer().cast::<u32>().write_unaligned(0) };
                trap.insert((flag, Vec::new()))
            }
        };
        if !kernels.iter().any(|known| known == kernel) {
            kernels.push(kernel.into());
        }
        Ok(flag.address)
    }

    /// Its commands must have ended.
    fn outcome(&self) -> Result<()> {
        let mut trap = lock(&self.trap);
        if let Some((flag, kernels)) = trap.take() {
            // SAFETY: the allocation holds the word, and no kernel writes it any more.
            let cause = match unsafe { flag.pointer().cast::<u32>().read_unaligned() } {
                0 => None,
                LOOPS_CUT_SHORT => Some("loops for longer than this version of lavapipe allows: 65,535 rounds"),
                _ => Some("trapped"),
            };
            if let Some(cause) = cause {
                self.failure
                    .get_or_init(|| Error::Fault(format!("a work-item of `{}` {cause}", kernels.join("` or `"))));
            }
        }
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

/// A place in a stream.
pub struct Point {
    /// The number of the batch with the last command before it. That may still be open.
    pub batch: u64,
    pub segment: Option<Arc<Segment>>,
    pub stamp: Option<Arc<Stamp>>,
}

pub struct VulkanFence {
    pub stream: Arc<Shared>,
    pub point: Point,
}

impl Fence for VulkanFence {
    fn wait(&self) -> Result<()> {
        self.stream.finish_through(self.point.batch)?;
        self.point.segment.as_ref().map_or(Ok(()), |segment| segment.outcome())
    }

    fn time(&self) -> u64 {
        self.point.stamp.as_ref().and_then(|stamp| stamp.time()).unwrap_or_else(clock::now)
    }
}
