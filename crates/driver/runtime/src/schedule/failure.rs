//! How a failure reaches whoever waits.
//!
//! A command that goes wrong starts a [`Failure`]. That fails the commands which wait for its event, and those which
//! follow it in an in-order queue or behind a barrier. Once a call has reported it, commands that are enqueued from
//! then on run again. Time is counted in *epochs*, of which each first report begins one, so the outcome of a command
//! depends on when it was enqueued and not on when its turn came.
//!
//! A thread that did not hear the report still lost its commands, so its next wait on that queue fails too.

use std::cell::Cell;
use std::mem;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, MutexGuard};

use ferrocl_os::mutex::Mutex;

use crate::event::PREREQUISITE_FAILED;
use crate::{Error, Result};

static EPOCH: AtomicU64 = AtomicU64::new(0);

/// Which thread made a call, and when.
#[derive(Clone, Copy)]
pub(crate) struct Caller {
    pub thread: u64,
    epoch: u64,
}

impl Caller {
    #[inline]
    pub fn now() -> Self {
        // The system would give a new thread the name of one that has ended.
        static THREADS: AtomicU64 = AtomicU64::new(1);
        thread_local!(static THREAD: Cell<u64> = const { Cell::new(0) });
        let thread = THREAD.with(|thread| {
            if thread.get() == 0 {
                thread.set(THREADS.fetch_add(1, Ordering::Relaxed));
            }
            thread.get()
        });
        Self { thread, epoch: EPOCH.load(Ordering::Relaxed) }
    }
}

/// One cause, which all the commands that it fails have in common.
pub(crate) struct Failure {
    pub error: Error,
    /// The program itself failed a user event.
    is_cancellation: bool,
    /// The epoch that its report began.
    reported_in: AtomicU64,
}

impl Failure {
    pub fn new(error: Error) -> Arc<Self> {
        Arc::new(Self { error, is_cancellation: false, reported_in: u64::MAX.into() })
    }

    pub fn cancellation(error: Error) -> Arc<Self> {
        Arc::new(Self { error, is_cancellation: true, reported_in: u64::MAX.into() })
    }

    pub fn is_cancellation(&self) -> bool {
        self.is_cancellation
    }

    /// The failure of a command that waits for a failed event. It is news again if the program knew of that one.
    pub fn passed_to(self: &Arc<Self>, caller: Caller) -> Arc<Self> {
        if self.is_news_to(caller) {
            return self.clone();
        }
        Arc::new(Self { reported_in: u64::MAX.into(), ..**self })
    }

    pub fn report(&self) {
        if !self.is_reported() {
            self.reported_in.fetch_min(EPOCH.fetch_add(1, Ordering::Relaxed) + 1, Ordering::Relaxed);
        }
    }

    fn is_reported(&self) -> bool {
        self.reported_in.load(Ordering::Relaxed) != u64::MAX
    }

    fn is_news_to(&self, caller: Caller) -> bool {
        caller.epoch < self.reported_in.load(Ordering::Relaxed)
    }
}

/// The commands of one queue that a thread has lost to one failure.
pub(super) struct Loss {
    /// The first of them.
    pub number: u64,
    pub thread: u64,
    pub failure: Arc<Failure>,
    /// Whether all later commands of the queue depend on them.
    pub spreads: bool,
    /// They waited for an event that the program failed on purpose, so a wait for something else need not fail.
    pub is_intended: bool,
    /// Present for a blocking command, until its call has returned this.
    pub result: Option<Error>,
}

struct Entry {
    loss: Loss,
    is_told: bool,
    /// The last command that the failure can still reach, once it has been reported.
    reach: Option<u64>,
}

impl Entry {
    fn is_owed(&self) -> bool {
        !self.is_told && !self.loss.is_intended
    }

    fn is_of(&self, failure: &Arc<Failure>, thread: u64) -> bool {
        Arc::ptr_eq(&self.loss.failure, failure) && self.loss.thread == thread
    }
}

/// A queue's losses, for as long as they matter.
#[derive(Default)]
pub(super) struct Losses {
    entries: Mutex<Vec<Entry>>,
    /// Spares all other queues the lock.
    has_any: AtomicBool,
}

impl Losses {
    #[inline]
    fn entries(&self) -> Option<MutexGuard<'_, Vec<Entry>>> {
        self.has_any.load(Ordering::Acquire).then(|| self.lock())
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.entries.lock_or_repair(|entries, was_held| {
            if was_held {
                mem::forget(mem::take(entries));
            }
        })
    }

    pub fn add(&self, loss: Loss) {
        let mut entries = self.lock();
        let is_alike = |entry: &Entry| entry.is_of(&loss.failure, loss.thread);
        let is_told = entries.iter().any(|entry| is_alike(entry) && entry.is_told);
        let has_room = |entry: &Entry| entry.loss.spreads == loss.spreads && entry.loss.result.is_none();
        let known = entries.iter_mut().find(|entry| is_alike(entry) && has_room(entry));
        if let (Some(known), None) = (known, loss.result) {
            known.loss.number = known.loss.number.min(loss.number);
            known.loss.is_intended &= loss.is_intended;
        } else {
            entries.push(Entry { loss, is_told, reach: None });
        }
        self.has_any.store(true, Ordering::Release);
    }

    /// What an earlier command passes on to this one. One that `joins` depends on all of them.
    #[inline]
    pub fn inherited_by(&self, number: u64, caller: Caller, joins: bool) -> Option<Arc<Failure>> {
        let reaches = |loss: &&Loss| loss.number < number && (loss.spreads || joins) && loss.failure.is_news_to(caller);
        self.entries()?.iter().map(|entry| &entry.loss).find(reaches).map(|loss| loss.failure.clone())
    }

    /// The result of a blocking command that has ended.
    #[inline]
    pub fn report_blocking(&self, number: u64) -> Result<()> {
        let Some(mut entries) = self.entries() else { return Ok(()) };
        let own = entries.iter_mut().find(|entry| entry.loss.number == number && entry.loss.result.is_some());
        let result = own.and_then(|entry| entry.loss.result.take());
        let owed = tell(&mut entries, |entry| {
            entry.loss.number == number && result.is_some() || is_owed_before(entry, number, Caller::now().thread)
        });
        result.map_or(owed.map_err(|_| PREREQUISITE_FAILED), Err)
    }

    /// For a thread that has waited for a command: fails if it has yet to hear of a loss ahead of that.
    #[inline]
    pub fn report_before(&self, number: u64) -> Result<()> {
        let Some(mut entries) = self.entries() else { return Ok(()) };
        tell(&mut entries, |entry| is_owed_before(entry, number, Caller::now().thread))
    }

    /// For a caller that has waited for all commands up to `last`.
    #[inline]
    pub fn report_through(&self, last: u64, caller: Caller) -> Result<()> {
        let Some(mut entries) = self.entries() else { return Ok(()) };
        for entry in entries.iter().filter(|entry| entry.loss.number <= last && entry.loss.is_intended) {
            entry.loss.failure.report();
        }
        tell(&mut entries, |entry @ Entry { loss, .. }| {
            let is_owed = loss.thread == caller.thread && entry.is_owed();
            loss.number <= last && !loss.is_intended && (is_owed || loss.failure.is_news_to(caller))
        })
    }

    /// Notes that the caller has seen a failed event. Whoever holds an event acts for the `owner` who enqueued it.
    pub fn report_event(&self, failure: &Arc<Failure>, owner: u64) {
        failure.report();
        let Some(mut entries) = self.entries() else { return };
        for entry in entries.iter_mut() {
            entry.is_told |= entry.is_of(failure, owner) || entry.is_of(failure, Caller::now().thread);
        }
    }

    /// Forgets the losses that can reach no further command and no thread.
    #[inline]
    pub fn prune(&self, enqueued: u64, has_finished_through: impl Fn(u64) -> bool) {
        if let Some(entries) = self.entries() {
            self.prune_entries(entries, enqueued, has_finished_through);
        }
    }

    #[cold]
    fn prune_entries(
        &self,
        mut entries: MutexGuard<'_, Vec<Entry>>,
        enqueued: u64,
        has_finished_through: impl Fn(u64) -> bool,
    ) {
        let mut owed_threads = Vec::new();
        entries.retain_mut(|entry| {
            let is_over =
                entry.loss.failure.is_reported() && has_finished_through(*entry.reach.get_or_insert(enqueued));
            if !is_over || entry.loss.result.is_some() {
                return true;
            }
            // One error will do for all that a thread has missed.
            let debt = (entry.loss.thread, entry.loss.spreads);
            let is_kept = entry.is_owed() && !owed_threads.contains(&debt);
            if is_kept {
                owed_threads.push(debt);
            }
            is_kept
        });
        self.has_any.store(!entries.is_empty(), Ordering::Release);
    }
}

fn is_owed_before(entry: &Entry, number: u64, thread: u64) -> bool {
    entry.loss.spreads && entry.loss.number < number && entry.loss.thread == thread && entry.is_owed()
}

/// Reports the chosen losses to the calling thread, and returns the error of the first.
fn tell(entries: &mut [Entry], is_chosen: impl Fn(&Entry) -> bool) -> Result<()> {
    let chosen = entries.iter().filter(|entry| is_chosen(entry));
    let failures: Vec<_> = chosen.map(|entry| entry.loss.failure.clone()).collect();
    let thread = Caller::now().thread;
    for failure in &failures {
        failure.report();
        for entry in entries.iter_mut() {
            entry.is_told |= entry.is_of(failure, thread);
        }
    }
    failures.first().map_or(Ok(()), |failure| Err(failure.error))
}
