//! NVIDIA's libraries free their state when the process exits, so they must not be at work in the background then.
//!
//! Handlers run in the reverse of the order in which they were registered, and the assembler registers its own only
//! once it is used, so ours follows its first use. The main thread's destructors run before them all.

use std::sync::{Once, OnceLock, RwLock, RwLockReadGuard};

use ferrocl_device::process::PerProcess;
use ferrocl_device::{clock, compiler};

use crate::driver::{Current, assemble};

#[derive(Default)]
struct Gate {
    running: RwLock<()>,
    is_closed: OnceLock<()>,
}

static GATE: PerProcess<Gate> = PerProcess::new();
static REGISTERED: Once = Once::new();

/// Waits for the work that is under way, and lets no more begin.
extern "C" fn close() {
    let gate = GATE.get_or_init(Gate::default);
    gate.is_closed.get_or_init(|| std::mem::forget(gate.running.write()));
}

struct Watch;

impl Drop for Watch {
    fn drop(&mut self) {
        // SAFETY: the calls have no preconditions.
        if unsafe { libc::gettid() == libc::getpid() } {
            close();
        }
    }
}

/// Has an effect only on the main thread.
pub fn watch() {
    thread_local!(static WATCH: Watch = const { Watch });
    _ = WATCH.try_with(|_| ());
}

/// Holds up the exit while it lives. Once that has begun, this never returns.
pub fn hold() -> Option<RwLockReadGuard<'static, ()>> {
    GATE.get_or_init(Gate::default).running.read().ok()
}

pub fn note_assembly() {
    // SAFETY: the driver is never unloaded.
    REGISTERED.call_once(|| _ = unsafe { libc::atexit(close) });
}

/// Starts a job that may use the assembler. If nothing has yet, this thread is the first.
pub fn in_background(current: &Current, job: impl FnOnce() + Send + 'static) {
    if !REGISTERED.is_completed() {
        // A text that the driver has seen would come from its cache.
        let text = format!(".version 7.0\n.target sm_70\n.address_size 64\n.entry k{}() {{ ret; }}", clock::now());
        _ = assemble(current, text.as_bytes(), None);
        note_assembly();
    }
    compiler::in_background(job);
}
