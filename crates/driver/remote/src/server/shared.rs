//! What the server's threads share.

use std::collections::{HashMap, VecDeque};
use std::mem;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use ferrocl_device::Result;
use ferrocl_os::process::lock;

use super::lane::Lane;
use super::objects::Object;
use super::printed::Printed;
use crate::protocol::{Answer, Id, Reply};
use crate::wire::Outbox;

/// Anything that may wait or write, and so must not be done by the thread that reads.
type Task = Box<dyn FnOnce(&Shared) + Send>;

pub struct Shared {
    pub outbox: Arc<Outbox>,
    pub printed: Arc<Printed>,
    /// What unfinished writes have taken of the [`EAGER_BYTES`](crate::protocol::EAGER_BYTES).
    pub eager_bytes: AtomicU64,
    tasks: Mutex<VecDeque<Task>>,
    wake_a_thread: Box<dyn Fn() + Send + Sync>,
    /// The fences that have not been reached, each with the lanes that wait for it.
    unreached: Mutex<HashMap<Id, Vec<Arc<Lane>>>>,
    /// Released objects. Freeing a GPU's memory may wait until that is idle.
    garbage: Mutex<Vec<Object>>,
    collecting: Mutex<()>,
}

impl Shared {
    pub fn new(
        outbox: Arc<Outbox>,
        printed: Arc<Printed>,
        wake_a_thread: impl Fn() + Send + Sync + 'static,
    ) -> Arc<Self> {
        let (eager_bytes, tasks, unreached, garbage, collecting) = Default::default();
        let wake_a_thread = Box::new(wake_a_thread);
        Arc::new(Self { outbox, printed, eager_bytes, tasks, wake_a_thread, unreached, garbage, collecting })
    }

    /// The caller must soon [run the tasks](Self::run_tasks), or [leave them](Self::delegate_tasks) to another thread.
    pub fn add_task(&self, task: impl FnOnce(&Self) + Send + 'static) {
        lock(&self.tasks).push_back(Box::new(task));
    }

    pub fn delegate_tasks(&self) {
        if !lock(&self.tasks).is_empty() {
            (self.wake_a_thread)();
        }
    }

    /// One task may wait for another, so each that is left behind gets a thread of its own.
    pub fn run_tasks(&self) {
        let next = || lock(&self.tasks).pop_front();
        while let Some(task) = next() {
            self.delegate_tasks();
            task(self);
        }
    }

    /// False if the name is in use.
    pub fn add_fence(&self, fence: Id) -> bool {
        lock(&self.unreached).insert(fence, Vec::new()).is_none()
    }

    /// If it has not been reached, the lane is woken when it is.
    pub fn has_reached(&self, fence: Id, lane: &Arc<Lane>) -> bool {
        let mut unreached = lock(&self.unreached);
        let Some(waiting) = unreached.get_mut(&fence) else { return true };
        if !waiting.iter().any(|known| Arc::ptr_eq(known, lane)) {
            waiting.push(lane.clone());
        }
        false
    }

    /// Answers a fence, after all that its kernels have printed. The answer stays in the outbox until a flush.
    pub fn reach(&self, fence: Id, outcome: Result<Answer>) {
        ferrocl_printf::flush();
        self.printed.forward(&self.outbox);
        self.outbox.push(&Reply::Answer(fence, outcome), &[]);
        let waiting = lock(&self.unreached).remove(&fence).unwrap_or_default();
        if !waiting.is_empty() {
            waiting.iter().for_each(|lane| lane.wake(self));
            self.delegate_tasks();
        }
    }

    pub fn discard(&self, object: Object) {
        let mut garbage = lock(&self.garbage);
        garbage.push(object);
        if garbage.len() == 1 {
            self.add_task(Self::collect_garbage);
        }
    }

    /// Returns when all that was released so far has been freed.
    pub fn collect_garbage(&self) {
        let _guard = lock(&self.collecting);
        let garbage = mem::take(&mut *lock(&self.garbage));
        drop(garbage);
    }
}
