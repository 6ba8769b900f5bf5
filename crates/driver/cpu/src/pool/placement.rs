//! Keeps a worker off the processor of the thread that forked it.
//!
//! Linux often leaves two such threads on one processor for milliseconds while another is idle. No thread stays pinned,
//! since other processes may need the same processors.

use std::sync::Mutex;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use ferrocl_os::cores::Mask;
use ferrocl_os::process::{lock, thread_id};

pub fn processor() -> i32 {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sched_getcpu() }
}

#[derive(Default)]
pub struct Placement {
    occupant: Mutex<Occupant>,
    last_processor: AtomicI32,
}

#[derive(Default)]
struct Occupant {
    thread: Option<libc::pid_t>,
    /// What the thread before had, since `taskset -a -p` may have changed it.
    inherited_mask: Option<Box<Mask>>,
}

impl Placement {
    /// The calling thread must [`vacate`](Self::vacate) it before it ends.
    pub fn settle(&self) {
        let (thread, mut occupant) = (thread_id(), lock(&self.occupant));
        occupant.thread = Some(thread);
        if let Some(mask) = &occupant.inherited_mask {
            mask.apply_to(thread);
        }
    }

    pub fn vacate(&self) {
        let mut occupant = lock(&self.occupant);
        occupant.inherited_mask = occupant.thread.take().and_then(Mask::of_thread).map(Box::new);
    }

    /// Notes where the settled thread, which calls this, is now.
    pub fn note(&self) {
        self.last_processor.store(processor(), Relaxed);
    }

    pub fn was_on(&self, processor: i32) -> bool {
        self.last_processor.load(Relaxed) == processor
    }

    /// Moves the settled thread, if it is ready to run on `processor` and may use another.
    pub fn leave(&self, processor: i32) {
        // A second mover would take the first one's narrow mask for the thread's own.
        let Ok(occupant) = self.occupant.try_lock() else { return };
        if let Some(thread) = occupant.thread
            && let Some(allowed) = Mask::of_thread(thread)
        {
            allowed.without(processor as usize).apply_to(thread);
            allowed.apply_to(thread);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed() -> Option<String> {
        let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
        status.lines().find_map(|line| Some(line.strip_prefix("Cpus_allowed_list:")?.trim().to_owned()))
    }

    #[test]
    fn a_thread_moves_and_keeps_its_mask() {
        let (place, before) = (Placement::default(), allowed().unwrap());
        place.settle();
        let moves = |_| {
            place.note();
            place.leave(processor());
            !place.was_on(processor())
        };
        assert_eq!((0..20).any(moves), before.contains([',', '-']));
        assert_eq!(allowed(), Some(before));
    }
}
