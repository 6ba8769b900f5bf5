//! A number that threads wait on: they spin for a moment, since work tends to come in bursts, and then sleep.

use std::sync::atomic::Ordering::{Acquire, SeqCst};
use std::time::Duration;

use super::sys::{self, AtomicU32};

#[derive(Default)]
pub struct Signal {
    value: AtomicU32,
    sleepers: AtomicU32,
}

impl Signal {
    /// Wakes nobody.
    pub fn change(&self, from: u32, to: u32) -> bool {
        self.value.load(Acquire) == from && self.value.compare_exchange(from, to, SeqCst, Acquire).is_ok()
    }

    /// Tells whether it had to wake anyone.
    pub fn announce(&self, value: u32) -> bool {
        self.value.store(value, SeqCst);
        let has_sleepers = self.sleepers.load(SeqCst) > 0;
        if has_sleepers {
            sys::wake_all(&self.value);
        }
        has_sleepers
    }

    pub fn wait_for(&self, wanted: u32) {
        while !self.spin_for(wanted) {
            self.sleep_unless(wanted, None);
        }
    }

    /// As [`Self::wait_for`], but gives up when nothing has happened for so long.
    pub fn wait_at_most(&self, wanted: u32, patience: Duration) -> bool {
        while !self.spin_for(wanted) {
            if self.sleep_unless(wanted, Some(patience)) {
                return false;
            }
        }
        true
    }

    /// Tells whether the whole timeout has passed.
    fn sleep_unless(&self, wanted: u32, timeout: Option<Duration>) -> bool {
        self.sleepers.fetch_add(1, SeqCst);
        let seen = self.value.load(SeqCst);
        let timed_out = seen != wanted && sys::wait(&self.value, seen, timeout);
        self.sleepers.fetch_sub(1, SeqCst);
        timed_out
    }

    fn spin_for(&self, wanted: u32) -> bool {
        sys::spin_until(|| self.value.load(Acquire) == wanted)
    }
}
