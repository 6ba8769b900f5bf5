//! A number that threads wait on: they spin for a moment, since work tends to come in bursts, and then sleep.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, SeqCst};
use std::time::Duration;
use std::{hint, ptr, thread};

use ferrocl_os::clock;

/// In nanoseconds. After the first, a waiting thread gives way to any other that wants its core.
const SPIN: u64 = 4_000;
const STAY_AWAKE: u64 = 200_000;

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
            self.futex(libc::FUTEX_WAKE, i32::MAX as u32, None);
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
            let start = clock::now();
            self.sleep_unless(wanted, Some(patience));
            if Duration::from_nanos(clock::now() - start) >= patience {
                return false;
            }
        }
        true
    }

    fn sleep_unless(&self, wanted: u32, timeout: Option<Duration>) {
        self.sleepers.fetch_add(1, SeqCst);
        let seen = self.value.load(SeqCst);
        if seen != wanted {
            self.futex(libc::FUTEX_WAIT, seen, timeout);
        }
        self.sleepers.fetch_sub(1, SeqCst);
    }

    fn spin_for(&self, wanted: u32) -> bool {
        let mut start = None;
        while self.value.load(Acquire) != wanted {
            let now = clock::now();
            match now - *start.get_or_insert(now) {
                ..SPIN => hint::spin_loop(),
                SPIN..STAY_AWAKE => thread::yield_now(),
                _ => return false,
            }
        }
        true
    }

    fn futex(&self, operation: i32, argument: u32, timeout: Option<Duration>) {
        let timeout =
            timeout.map(|time| libc::timespec { tv_sec: time.as_secs() as _, tv_nsec: time.subsec_nanos().into() });
        let timeout = timeout.as_ref().map_or(ptr::null(), ptr::from_ref);
        let operation = operation | libc::FUTEX_PRIVATE_FLAG;
        // SAFETY: the address is that of a live, aligned 32-bit word, and the timeout is optional.
        unsafe { libc::syscall(libc::SYS_futex, self.value.as_ptr(), operation, argument, timeout) };
    }
}
