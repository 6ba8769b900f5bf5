//! What `signal` and `worker` need of the system. `tests/models` compiles those two over a stand-in for this file, and
//! tries them in every order that a weakly ordered processor allows.

pub use std::sync::atomic::{AtomicBool, AtomicU32};
pub use std::thread::sleep;
use std::time::Duration;
use std::{hint, ptr, thread};

use ferrocl_os::clock;
pub use ferrocl_os::process::spawn;

/// In nanoseconds. After the first, a waiting thread gives way to any other that wants its core.
const SPIN: u64 = 4_000;
const STAY_AWAKE: u64 = 200_000;

/// Gives up after a moment.
#[inline]
pub fn spin_until(is_done: impl Fn() -> bool) -> bool {
    let mut start = None;
    while !is_done() {
        let now = clock::now();
        match now - *start.get_or_insert(now) {
            ..SPIN => hint::spin_loop(),
            SPIN..STAY_AWAKE => thread::yield_now(),
            _ => return false,
        }
    }
    true
}

/// Sleeps if the word still holds `seen`. Tells whether the whole timeout has passed.
pub fn wait(word: &AtomicU32, seen: u32, timeout: Option<Duration>) -> bool {
    let start = clock::now();
    futex(word, libc::FUTEX_WAIT, seen, timeout);
    timeout.is_some_and(|timeout| Duration::from_nanos(clock::now() - start) >= timeout)
}

pub fn wake_all(word: &AtomicU32) {
    futex(word, libc::FUTEX_WAKE, i32::MAX as u32, None);
}

fn futex(word: &AtomicU32, operation: i32, argument: u32, timeout: Option<Duration>) {
    let timeout =
        timeout.map(|time| libc::timespec { tv_sec: time.as_secs() as _, tv_nsec: time.subsec_nanos().into() });
    let timeout = timeout.as_ref().map_or(ptr::null(), ptr::from_ref);
    // SAFETY: the address is that of a live, aligned 32-bit word, and the timeout is optional.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation | libc::FUTEX_PRIVATE_FLAG, argument, timeout) };
}
