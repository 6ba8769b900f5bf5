//! The one handshake of the scheduler that takes no lock. `tests/models` compiles this file with atomics of its own.

use std::sync::atomic::Ordering::SeqCst;

use super::AtomicU64;

/// What a batch and the sleeping threads tell each other. Each writes its own number and then reads the other, so at
/// least one of them learns that the wait is over.
#[repr(align(64))]
pub(super) struct Signals {
    /// The latest job that a batch has finished.
    finished: AtomicU64,
    /// The earliest job that a thread sleeps for.
    wanted: AtomicU64,
    /// How many jobs have ended, for a forked child.
    pub ended: AtomicU64,
}

impl Signals {
    pub fn new() -> Self {
        Self { finished: 0.into(), wanted: u64::MAX.into(), ended: 0.into() }
    }

    /// Returns whether a batch has finished the job, and else makes it stop there.
    pub fn ask_for(&self, number: u64) -> bool {
        self.wanted.fetch_min(number, SeqCst);
        self.has_finished(number)
    }

    pub fn has_finished(&self, number: u64) -> bool {
        self.finished.load(SeqCst) >= number
    }

    pub fn forget_sleepers(&self) {
        self.wanted.store(u64::MAX, SeqCst);
    }

    /// Notes that a batch has finished the job, and returns whether it must stop to wake a thread.
    #[inline]
    pub fn finish(&self, number: u64) -> bool {
        self.finished.store(number, SeqCst);
        self.wanted.load(SeqCst) <= number
    }
}
