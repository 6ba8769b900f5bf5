//! Runs the driver's own source of its lock-free handshakes under `loom`, which tries the orders of threads and the
//! stale values that a weakly ordered processor allows. An x86 machine, and so an emulator on one, shows none of those.
//!
//! The modules here stand in for those that the driver's files import from beside them.

mod atomics;
mod pool;
mod scheduler;
#[path = "../../crates/driver/cpu/src/pool/signal.rs"]
mod signal;
mod sys;
// The reserve workers and the table of all workers are in statics, which would outlive a run of a model.
#[allow(dead_code)]
#[path = "../../crates/driver/cpu/src/pool/worker.rs"]
mod worker;

#[allow(dead_code)]
#[path = "../../crates/driver/runtime/src/schedule/signals.rs"]
mod signals;

use atomics::AtomicU64;

mod host {
    pub fn units() -> u32 {
        1
    }
}

/// Where a thread runs has no bearing on what it sees.
mod placement {
    pub fn processor() -> i32 {
        0
    }

    #[derive(Default)]
    pub struct Placement;

    impl Placement {
        pub fn settle(&self) {}
        pub fn vacate(&self) {}
        pub fn note(&self) {}
        pub fn leave(&self, _processor: i32) {}
        pub fn was_on(&self, _processor: i32) -> bool {
            false
        }
    }
}

/// Plain memory. `loom` fails a run in which two threads use it in no order.
#[derive(Default)]
struct Plain(loom::cell::Cell<u32>);

// SAFETY: `loom` runs one thread at a time.
unsafe impl Sync for Plain {}

/// Runs every execution in which threads are preempted at most so many times. `LOOM_MAX_PREEMPTIONS` overrides that.
fn check(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.check(model);
}
