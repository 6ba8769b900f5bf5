//! A thread that waits for a job, and the batch that runs that job without the scheduler's lock.

use std::sync::Arc;

use loom::sync::{Condvar, Mutex};
use loom::thread;

use crate::signals::Signals;
use crate::{Plain, check};

struct Scheduler {
    signals: Signals,
    finished: Mutex<u64>,
    progress: Condvar,
    result: Plain,
}

/// If the batch misses the waiter it goes on to job 2, which here never ends: it may spin until the waiter has acted.
#[test]
fn a_waiter_hears_of_its_job_and_sees_the_result() {
    check(4, || {
        let scheduler = Arc::new(Scheduler {
            signals: Signals::new(),
            finished: Mutex::new(0),
            progress: Condvar::new(),
            result: Plain::default(),
        });
        let runner = scheduler.clone();
        let batch = thread::spawn(move || {
            runner.result.0.set(7);
            if runner.signals.finish(1) {
                let mut finished = runner.finished.lock().unwrap();
                *finished = 1;
                runner.signals.forget_sleepers();
                runner.progress.notify_all();
            }
        });
        let mut finished = scheduler.finished.lock().unwrap();
        while *finished < 1 && !scheduler.signals.ask_for(1) {
            finished = scheduler.progress.wait(finished).unwrap();
        }
        drop(finished);
        assert_eq!(scheduler.result.0.get(), 7);
        batch.join().unwrap();
    });
}
