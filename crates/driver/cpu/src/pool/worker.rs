//! The pool's threads. Each is offered one task at a time, and an offer that it has not yet taken can be withdrawn.
//!
//! A *reserve* worker stands in for one that is busy. Nobody wakes it: it looks for an offer now and then, so it costs
//! a short job next to nothing, and still joins one that cannot end without it.

use std::cell::UnsafeCell;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Duration;

use ferrocl_os::process::{IDLE_LIFETIME, PerProcess, lock};

use super::placement::{self, Placement};
use super::signal::Signal;
use super::sys::{self, AtomicBool};
use crate::host;

const IDLE: u32 = 0;
const RESERVED: u32 = 1;
const OFFERED: u32 = 2;
const BUSY: u32 = 3;
const DONE: u32 = 4;

const POLL_INTERVAL: Duration = Duration::from_millis(1);
/// A reserve worker's thread ends when it has found no offer so many times in a row.
const MOST_POLLS: u32 = 50;

pub type Task<'a> = dyn Fn(Range<u32>) + Sync + 'a;

#[derive(Clone)]
struct Offer {
    task: *const Task<'static>,
    slots: Range<u32>,
    parent_processor: i32,
}

#[derive(Default)]
#[repr(align(128))]
pub struct Worker {
    state: Signal,
    offer: UnsafeCell<Option<Offer>>,
    placement: Placement,
    is_reserve: bool,
    started: AtomicBool,
    panicked: AtomicBool,
}

// SAFETY: `offer` is written only by the thread that made the state `RESERVED`, and read only in the state `BUSY`.
unsafe impl Sync for Worker {}
// SAFETY: a task may be called from any thread.
unsafe impl Send for Worker {}

/// A worker's hold on a task. Dropping it is the join: it withdraws the offer, or waits until the task is done. It must not be leaked.
pub struct Forked<'a> {
    worker: &'a Worker,
}

impl Worker {
    /// One for each compute unit. A thread is started when it is needed, and ends when it has long been idle.
    pub fn all() -> &'static [Self] {
        static WORKERS: PerProcess<Box<[Worker]>> = PerProcess::new();
        WORKERS.get_or_init(|| (0..host::units()).map(|_| Self::default()).collect())
    }

    /// Offers the task to a reserve worker. There are as many of those as are ever needed at once.
    pub fn fork_reserve<'a>(task: &'a Task<'a>, slots: Range<u32>) -> Forked<'a> {
        static RESERVE: PerProcess<Mutex<Vec<&Worker>>> = PerProcess::new();
        let mut reserve = lock(RESERVE.get_or_init(Mutex::default));
        loop {
            if let Some(forked) = reserve.iter().find_map(|worker| worker.fork(task, slots.clone())) {
                return forked;
            }
            reserve.push(Box::leak(Box::new(Self { is_reserve: true, ..Self::default() })));
        }
    }

    /// Fails if the worker has another task.
    pub fn fork<'a>(&'static self, task: &'a Task<'a>, slots: Range<u32>) -> Option<Forked<'a>> {
        if !self.state.change(IDLE, RESERVED) {
            return None;
        }
        let parent_processor = placement::processor();
        // SAFETY: this thread has reserved the worker, and `Forked` keeps the task borrowed while the worker may use it.
        unsafe {
            let task = std::mem::transmute::<*const Task<'a>, *const Task<'static>>(task);
            *self.offer.get() = Some(Offer { task, slots, parent_processor });
        }
        let was_asleep = self.state.announce(OFFERED);
        if !self.is_reserve && (was_asleep || self.placement.was_on(parent_processor)) {
            self.placement.leave(parent_processor);
        }
        if !self.started.load(Ordering::Relaxed) {
            // If no thread can be had, the offer is just never taken.
            self.started.store(sys::spawn("ferrocl-cpu", || self.serve()).is_ok(), Ordering::Relaxed);
        }
        Some(Forked { worker: self })
    }

    fn serve(&self) {
        self.placement.settle();
        loop {
            self.placement.note();
            if self.accept_offer() {
                // SAFETY: the offer stays as it is until the state is `DONE`.
                let run = || unsafe { (*self.offer.get()).clone() }.map(|offer| self.perform(offer));
                self.panicked.store(panic::catch_unwind(AssertUnwindSafe(run)).is_err(), Ordering::Relaxed);
                self.state.announce(DONE);
            } else if self.state.change(IDLE, RESERVED) {
                self.placement.vacate();
                self.started.store(false, Ordering::Relaxed);
                self.state.announce(IDLE);
                return;
            }
        }
    }

    /// Fails if none comes for a long time.
    fn accept_offer(&self) -> bool {
        if self.is_reserve {
            return (0..MOST_POLLS).any(|_| {
                sys::sleep(POLL_INTERVAL);
                self.state.change(OFFERED, BUSY)
            });
        }
        while self.state.wait_at_most(OFFERED, IDLE_LIFETIME) {
            if self.state.change(OFFERED, BUSY) {
                return true;
            }
            self.placement.note();
        }
        false
    }

    fn perform(&self, offer: Offer) {
        if placement::processor() == offer.parent_processor {
            self.placement.leave(offer.parent_processor);
        }
        // SAFETY: the task stays borrowed until the state is `DONE`.
        unsafe { (*offer.task)(offer.slots) }
    }
}

impl Drop for Forked<'_> {
    fn drop(&mut self) {
        let Worker { state, panicked, .. } = self.worker;
        if !state.change(OFFERED, IDLE) {
            state.wait_for(DONE);
            let panicked = panicked.load(Ordering::Relaxed);
            state.change(DONE, IDLE);
            assert!(!panicked || thread::panicking(), "a worker panicked");
        }
    }
}
