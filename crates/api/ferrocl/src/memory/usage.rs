//! Keeps maps and commands apart.
//!
//! A map hands out a Rust reference, so no command may touch the memory while it lives. Wrappers are shared, which puts
//! that rule beyond the borrow checker: each allocation counts its maps, and remembers the queues that have used it.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crate::queue::Trail;
use crate::signal::lock;
use crate::{Error, Queue, Result};

/// The count of maps while the one map is mutable.
const EXCLUSIVE: usize = usize::MAX;

#[derive(Default)]
pub(crate) struct Usage {
    maps: AtomicUsize,
    /// Threads between their check of `maps` and the end of their `clEnqueue*` call.
    enqueuing: AtomicUsize,
    queues: Mutex<Vec<Arc<Trail>>>,
    /// The address of one of `queues`, which spares most commands the lock.
    latest: AtomicUsize,
}

/// Holds off maps while a command is being enqueued.
pub(crate) struct Enqueuing<'a>(&'a Usage);

impl Drop for Enqueuing<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.enqueuing.fetch_sub(1, SeqCst);
    }
}

impl Usage {
    #[inline]
    pub fn begin_command(&self, queue: &Queue) -> Result<Enqueuing<'_>> {
        // A map raises `maps` and then reads `enqueuing`, so at least one of the two sees the other.
        self.enqueuing.fetch_add(1, SeqCst);
        let guard = Enqueuing(self);
        if self.maps.load(SeqCst) != 0 {
            return Err(Error::Mapped);
        }
        if self.latest.load(SeqCst) != Arc::as_ptr(queue.trail()).addr() {
            self.remember(queue.trail());
        }
        Ok(guard)
    }

    fn remember(&self, trail: &Arc<Trail>) {
        let mut queues = lock(&self.queues);
        self.latest.store(0, SeqCst);
        if !queues.iter().any(|known| Arc::ptr_eq(known, trail)) {
            queues.retain(|known| !known.is_over());
            queues.push(trail.clone());
        }
        self.latest.store(Arc::as_ptr(trail).addr(), SeqCst);
    }

    /// Shuts out new commands and waits for the earlier ones. On success, `end_map` must follow.
    pub fn begin_map(&self, mutable: bool) -> Result<()> {
        let claim = |maps: usize| {
            if mutable { (maps == 0).then_some(EXCLUSIVE) } else { (maps < EXCLUSIVE - 1).then(|| maps + 1) }
        };
        self.maps.fetch_update(SeqCst, SeqCst, claim).map_err(|_| Error::Mapped)?;
        while self.enqueuing.load(SeqCst) != 0 {
            thread::sleep(Duration::from_micros(50));
        }
        self.wait_for_commands().inspect_err(|_| self.end_map())
    }

    pub fn end_map(&self) {
        let _ = self.maps.fetch_update(SeqCst, SeqCst, |maps| Some(if maps == EXCLUSIVE { 0 } else { maps - 1 }));
    }

    fn wait_for_commands(&self) -> Result<()> {
        let queues = lock(&self.queues).clone();
        queues.iter().try_for_each(|trail| trail.wait())
    }

    /// Succeeds once the commands have stopped, and leaves their failure to a later wait.
    pub fn settle(&self) -> Result<()> {
        let queues = lock(&self.queues).clone();
        queues.iter().try_for_each(|trail| trail.settle())
    }
}
