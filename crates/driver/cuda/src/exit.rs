//! NVIDIA's assembler frees its state when the process exits, so it is only used under a [`Hold`].

use std::sync::atomic::{AtomicBool, Ordering};

use ferrocl_device::Result;
pub use ferrocl_os::exit::{Hold, watch};
use ferrocl_os::{clock, exit};

use crate::driver::{self, Assembled, AssemblerOptions, Current};

static HAS_ASSEMBLED: AtomicBool = AtomicBool::new(false);

pub fn assemble(_: &Hold, current: &Current, ptx: &[u8], options: AssemblerOptions) -> Result<Assembled> {
    let assembled = driver::assemble(current, ptx, options);
    exit::close_at_exit();
    HAS_ASSEMBLED.store(true, Ordering::Relaxed);
    assembled
}

/// Keeps the assembler's first use from happening in the background, where any thread's exit could meet it.
pub fn warm_up(current: &Current) {
    if !HAS_ASSEMBLED.load(Ordering::Relaxed)
        && let Some(hold) = Hold::optional()
    {
        // A text that the driver has seen would come from its cache.
        let text = format!(".version 7.0\n.target sm_70\n.address_size 64\n.entry k{}() {{ ret; }}", clock::now());
        _ = assemble(&hold, current, text.as_bytes(), AssemblerOptions::default());
    }
}
