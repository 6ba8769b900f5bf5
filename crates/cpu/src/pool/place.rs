//! Keeps a worker off the processor of the thread that hired it.
//!
//! Linux often leaves two such threads on one processor for milliseconds while another is idle. No thread stays pinned,
//! since other processes may need the same processors.

use std::mem;
use std::sync::Mutex;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

pub fn processor() -> i32 {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sched_getcpu() }
}

#[derive(Default)]
pub struct Place {
    thread: Mutex<Option<libc::pid_t>>,
    last_processor: AtomicI32,
}

impl Place {
    /// The calling thread must live as long as this does.
    pub fn settle(&self) {
        // SAFETY: the call has no preconditions.
        *ferrocl_device::process::lock(&self.thread) = Some(unsafe { libc::gettid() });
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
        let Ok(held) = self.thread.try_lock() else { return };
        let Some(thread) = held.filter(|_| (0..libc::CPU_SETSIZE).contains(&processor)) else { return };
        // SAFETY: a set is plain bits, has room for the processor, and is passed with its size.
        unsafe {
            let mut allowed: libc::cpu_set_t = mem::zeroed();
            if libc::sched_getaffinity(thread, size_of_val(&allowed), &mut allowed) == 0 {
                let mut others = allowed;
                libc::CPU_CLR(processor as usize, &mut others);
                libc::sched_setaffinity(thread, size_of_val(&others), &others);
                libc::sched_setaffinity(thread, size_of_val(&allowed), &allowed);
            }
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
        let (place, before) = (Place::default(), allowed().unwrap());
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
