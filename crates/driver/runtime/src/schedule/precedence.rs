//! `cl_khr_priority_hints` for launches that a thread of the host runs to their end.
//!
//! A launch that has started is not interrupted. But one that is about to start gives way while a queue of higher
//! priority runs a kernel on the same device. It does so only for a time, since that kernel may be spinning until this
//! one has run.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use ferrocl_device::QueuePriority;

const PAUSE: Duration = Duration::from_micros(100);
const MOST_PAUSES: u32 = 100;

#[derive(Default)]
pub(crate) struct Precedence {
    /// Spares the counting on a device whose queues have never differed.
    is_needed: AtomicBool,
    /// The launches that are running, by priority.
    running: [AtomicU32; 3],
}

/// Counts as a running launch while it lives.
pub(super) struct Turn<'a>(&'a AtomicU32);

impl Precedence {
    pub(super) fn add_queue(&self, priority: QueuePriority) {
        self.is_needed.fetch_or(priority != QueuePriority::default(), Relaxed);
    }

    #[inline]
    pub(super) fn take_turn(&self, priority: QueuePriority) -> Option<Turn<'_>> {
        self.is_needed.load(Relaxed).then(|| self.wait_for_turn(priority, || thread::sleep(PAUSE)))
    }

    fn wait_for_turn(&self, priority: QueuePriority, mut pause: impl FnMut()) -> Turn<'_> {
        let (own, higher) = (&self.running[priority as usize], &self.running[priority as usize + 1..]);
        for _ in 0..MOST_PAUSES {
            if higher.iter().all(|count| count.load(Relaxed) == 0) {
                break;
            }
            pause();
        }
        own.fetch_add(1, Relaxed);
        Turn(own)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use QueuePriority::*;

    use super::*;

    #[test]
    fn a_launch_gives_way_only_to_a_higher_priority_and_not_for_ever() {
        for (running, starting) in [Low, Medium, High].into_iter().flat_map(|a| [Low, Medium, High].map(|b| (a, b))) {
            let (precedence, mut pauses) = (Precedence::default(), 0);
            precedence.add_queue(High);
            let _other = precedence.take_turn(running);
            precedence.wait_for_turn(starting, || pauses += 1);
            assert_eq!(pauses, if running > starting { MOST_PAUSES } else { 0 });
        }
    }

    #[test]
    fn a_launch_starts_when_the_other_has_ended() {
        let (precedence, mut pauses) = (Precedence::default(), 0);
        precedence.add_queue(Low);
        let mut other = precedence.take_turn(Medium);
        precedence.wait_for_turn(Low, || {
            pauses += 1;
            other.take_if(|_| pauses == 3);
        });
        assert_eq!(pauses, 3);
    }
}
