//! NVIDIA's assembler frees its state when the process exits, so no other thread may be using it then.
//!
//! Exit handlers run in the reverse of the order in which they were registered, and the assembler registers its own
//! as it is used. So ours is registered after each use. That leaves the first use, during which only a destructor of
//! the exiting thread comes earlier than the assembler's handlers.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use ferrocl_device::Result;
use ferrocl_os::clock;
use ferrocl_os::process::{PerProcess, lock};

use crate::driver::{self, Assembled, AssemblerOptions, Current};

/// Once the exit has begun, other threads wait this long for the process to end. If it has not, an exit handler of the
/// program is waiting for their kernel.
const EXIT_TIME: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Gate {
    state: Mutex<State>,
    left: Condvar,
}

#[derive(Default)]
struct State {
    holds: usize,
    /// The thread that exits, and since when.
    exit: Option<(libc::pid_t, Instant)>,
}

static HAS_ASSEMBLED: AtomicBool = AtomicBool::new(false);

fn gate() -> &'static Gate {
    static GATE: PerProcess<Gate> = PerProcess::new();
    GATE.get_or_init(Gate::default)
}

fn own_thread() -> libc::pid_t {
    // SAFETY: the call has no preconditions.
    unsafe { libc::gettid() }
}

/// Waits for the work that is under way.
extern "C" fn close() {
    let mut state = lock(&gate().state);
    state.exit.get_or_insert((own_thread(), Instant::now()));
    drop(gate().left.wait_while(state, |state| state.holds > 0).unwrap_or_else(PoisonError::into_inner));
}

fn close_at_exit() {
    // SAFETY: the driver is never unloaded.
    unsafe { libc::atexit(close) };
}

struct Watch;

impl Drop for Watch {
    fn drop(&mut self) {
        // Any other thread may only be ending. If it is exiting, the handler that it registers now runs first.
        if own_thread() as u32 == std::process::id() { close() } else { close_at_exit() }
    }
}

/// Prepares for an exit on the calling thread.
pub fn watch() {
    thread_local!(static WATCH: Watch = const { Watch });
    _ = WATCH.try_with(|_| ());
}

/// Holds up the exit while it lives.
pub struct Hold(());

impl Hold {
    /// For code that a launch needs.
    pub fn awaited() -> Self {
        let mut state = lock(&gate().state);
        if let Some((exiting, since)) = state.exit
            && exiting != own_thread()
        {
            drop(state);
            thread::sleep(EXIT_TIME.saturating_sub(since.elapsed()));
            state = lock(&gate().state);
        }
        state.holds += 1;
        Self(())
    }

    /// None once the exit has begun.
    pub fn optional() -> Option<Self> {
        let mut state = lock(&gate().state);
        if state.exit.is_some() {
            return None;
        }
        state.holds += 1;
        Some(Self(()))
    }

    pub fn assemble(&self, current: &Current, ptx: &[u8], options: AssemblerOptions) -> Result<Assembled> {
        let assembled = driver::assemble(current, ptx, options);
        close_at_exit();
        HAS_ASSEMBLED.store(true, Ordering::Relaxed);
        assembled
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        lock(&gate().state).holds -= 1;
        gate().left.notify_all();
    }
}

/// Keeps the assembler's first use from happening in the background, where any thread's exit could meet it.
pub fn warm_up(current: &Current) {
    if !HAS_ASSEMBLED.load(Ordering::Relaxed)
        && let Some(hold) = Hold::optional()
    {
        // A text that the driver has seen would come from its cache.
        let text = format!(".version 7.0\n.target sm_70\n.address_size 64\n.entry k{}() {{ ret; }}", clock::now());
        _ = hold.assemble(current, text.as_bytes(), AssemblerOptions::default());
    }
}
