//! The pool's threads. Each is offered one task at a time, and an offer that it has not yet taken can be withdrawn.
//!
//! A *reserve* worker stands in for one that is busy. Nobody wakes it: it looks for an offer now and then, so it costs
//! a short job next to nothing, and still joins one that cannot end without it.

use std::cell::UnsafeCell;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use ferrocl_os::process::{self, IDLE_LIFETIME, PerProcess, lock};

use super::place::{self, Place};
use super::signal::Signal;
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
    seats: Range<u32>,
    hirer_processor: i32,
}

#[derive(Default)]
#[repr(align(128))]
pub struct Worker {
    state: Signal,
    offer: UnsafeCell<Option<Offer>>,
    place: Place,
    is_reserve: bool,
    started: AtomicBool,
    panicked: AtomicBool,
}

// SAFETY: `offer` is written only by the thread that made the state `RESERVED`, and read only in the state `BUSY`.
unsafe impl Sync for Worker {}
// SAFETY: a task may be called from any thread.
unsafe impl Send for Worker {}

/// A worker's hold on a task. Dropping it withdraws the offer, or waits until the task is done. It must not be leaked.
pub struct Hired<'a> {
    worker: &'a Worker,
}

impl Worker {
    /// One for each compute unit. A thread is started when it is needed, and ends when it has long been idle.
    pub fn all() -> &'static [Self] {
        static WORKERS: PerProcess<Box<[Worker]>> = PerProcess::new();
        WORKERS.get_or_init(|| (0..host::units()).map(|_| Self::default()).collect())
    }

    /// Offers the task to a reserve worker. There are as many of those as are ever needed at once.
    pub fn hire_reserve<'a>(task: &'a Task<'a>, seats: Range<u32>) -> Hired<'a> {
        static RESERVE: PerProcess<Mutex<Vec<&Worker>>> = PerProcess::new();
        let mut reserve = lock(RESERVE.get_or_init(Mutex::default));
        loop {
            if let Some(hired) = reserve.iter().find_map(|worker| worker.hire(task, seats.clone())) {
                return hired;
            }
            reserve.push(Box::leak(Box::new(Self { is_reserve: true, ..Self::default() })));
        }
    }

    /// Fails if the worker has another task.
    pub fn hire<'a>(&'static self, task: &'a Task<'a>, seats: Range<u32>) -> Option<Hired<'a>> {
        if !self.state.change(IDLE, RESERVED) {
            return None;
        }
        let hirer_processor = place::processor();
        // SAFETY: this thread has reserved the worker, and `Hired` keeps the task borrowed while the worker may use it.
        unsafe {
            let task = std::mem::transmute::<*const Task<'a>, *const Task<'static>>(task);
            *self.offer.get() = Some(Offer { task, seats, hirer_processor });
        }
        let was_asleep = self.state.announce(OFFERED);
        if !self.is_reserve && (was_asleep || self.place.was_on(hirer_processor)) {
            self.place.leave(hirer_processor);
        }
        if !self.started.load(Ordering::Relaxed) {
            // If no thread can be had, the offer is just never taken.
            self.started.store(process::spawn("ferrocl-cpu", || self.serve()).is_ok(), Ordering::Relaxed);
        }
        Some(Hired { worker: self })
    }

    fn serve(&self) {
        self.place.settle();
        loop {
            self.place.note();
            if self.accept_offer() {
                // SAFETY: the offer stays as it is until the state is `DONE`.
                let run = || unsafe { (*self.offer.get()).clone() }.map(|offer| self.perform(offer));
                self.panicked.store(panic::catch_unwind(AssertUnwindSafe(run)).is_err(), Ordering::Relaxed);
                self.state.announce(DONE);
            } else if self.state.change(IDLE, RESERVED) {
                self.place.vacate();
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
                thread::sleep(POLL_INTERVAL);
                self.state.change(OFFERED, BUSY)
            });
        }
        while self.state.wait_at_most(OFFERED, IDLE_LIFETIME) {
            if self.state.change(OFFERED, BUSY) {
                return true;
            }
            self.place.note();
        }
        false
    }

    fn perform(&self, offer: Offer) {
        if place::processor() == offer.hirer_processor {
            self.place.leave(offer.hirer_processor);
        }
        // SAFETY: the task stays borrowed until the state is `DONE`.
        unsafe { (*offer.task)(offer.seats) }
    }
}

impl Drop for Hired<'_> {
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
