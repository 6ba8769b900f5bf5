//! The fork and the join of the CPU device's pool.

use std::sync::Arc;

use loom::thread;

use crate::signal::Signal;
use crate::worker::Worker;
use crate::{Plain, check, sys};

#[test]
fn a_signal_wakes_its_sleeper_and_publishes_what_came_before() {
    check(4, || {
        sys::start();
        let shared = Arc::new((Signal::default(), Plain::default()));
        let other = shared.clone();
        let announcer = thread::spawn(move || {
            other.1.0.set(7);
            other.0.announce(1);
        });
        shared.0.wait_for(1);
        assert_eq!(shared.1.0.get(), 7);
        announcer.join().unwrap();
    });
}

/// As a job does: the task reads its input and writes its result, unless the caller withdraws it and does that itself.
fn fork_and_join(worker: &'static Worker, data: &Plain) {
    let before = data.0.get() + 1;
    data.0.set(before);
    let task = |_| data.0.set(data.0.get() + 1);
    drop(worker.fork(&task, 1..2));
    assert!([before, before + 1].contains(&data.0.get()));
}

fn new_worker() -> &'static Worker {
    sys::start();
    Box::leak(Box::default())
}

#[test]
fn a_task_sees_its_input_and_the_caller_its_result() {
    check(2, || {
        let (worker, data) = (new_worker(), Plain::default());
        fork_and_join(worker, &data);
        fork_and_join(worker, &data);
        sys::stop();
    });
}

#[test]
fn two_callers_share_a_worker() {
    check(2, || {
        let worker = new_worker();
        let other = thread::spawn(|| fork_and_join(worker, &Plain::default()));
        fork_and_join(worker, &Plain::default());
        other.join().unwrap();
        sys::stop();
    });
}

/// The pieces of a job may wait for each other, so an offer that stands must be taken.
#[test]
fn an_offer_is_taken_even_as_the_thread_ends() {
    check(2, || {
        let (worker, begun) = (new_worker(), Signal::default());
        fork_and_join(worker, &Plain::default());
        sys::let_time_pass();
        let task = |_| _ = begun.announce(1);
        if let Some(_forked) = worker.fork(&task, 1..2) {
            begun.wait_for(1);
        }
        sys::stop();
    });
}
