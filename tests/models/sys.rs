//! The stand-in for the pool's `sys`. A sleep ends only when the word's sleepers are woken, so a lost wake-up is a
//! deadlock, which `loom` reports.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use loom::sync::{Condvar, Mutex};
use loom::thread::{self, JoinHandle};

pub use crate::atomics::{AtomicBool, AtomicU32};

#[derive(Default)]
struct System {
    /// Whether timeouts have run out. Like the kernel's lock, it orders a sleeper's test with the wake-up.
    is_late: Mutex<bool>,
    sleepers: Condvar,
    /// No part of the model, so it orders nothing.
    threads: std::sync::Mutex<Vec<JoinHandle<()>>>,
}

loom::lazy_static! {
    static ref SYSTEM: System = System::default();
}

/// Must come first, since `loom` orders each use of a static after the one that made it.
pub fn start() {
    let _ = &*SYSTEM;
}

pub fn spawn(_name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let thread = thread::spawn(work);
    SYSTEM.threads.lock().unwrap().push(thread);
    Ok(())
}

pub fn sleep(_time: Duration) {
    thread::yield_now();
}

/// More turns would find nothing that one turn and the next call do not.
pub fn spin_until(is_done: impl Fn() -> bool) -> bool {
    is_done()
}

pub fn wait(word: &AtomicU32, seen: u32, timeout: Option<Duration>) -> bool {
    let mut is_late = SYSTEM.is_late.lock().unwrap();
    let has_timed_out = |is_late: bool| is_late && timeout.is_some();
    if word.0.load(Relaxed) != seen {
        return false;
    }
    if has_timed_out(*is_late) {
        drop(is_late);
        thread::yield_now();
        return true;
    }
    is_late = SYSTEM.sleepers.wait(is_late).unwrap();
    has_timed_out(*is_late)
}

pub fn wake_all(_word: &AtomicU32) {
    let _kernel = SYSTEM.is_late.lock().unwrap();
    SYSTEM.sleepers.notify_all();
}

/// From now on, each sleep with a timeout reaches it.
pub fn let_time_pass() {
    *SYSTEM.is_late.lock().unwrap() = true;
    SYSTEM.sleepers.notify_all();
}

/// Lets the workers time out, and waits until they have ended.
pub fn stop() {
    let_time_pass();
    let threads = std::mem::take(&mut *SYSTEM.threads.lock().unwrap());
    for thread in threads {
        thread.join().unwrap();
    }
}
