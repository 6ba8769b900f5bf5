//! Sharing work between queues.

use std::ops::Deref;
use std::sync::{Condvar, Mutex, PoisonError};
use std::{panic, thread};

use crate::signal::lock;
use crate::{Context, Error, Queue, Result};

/// Queues, on one device or on several, that threads take turns with.
#[derive(Debug)]
pub struct QueuePool {
    queues: Vec<Queue>,
    free: Mutex<Vec<usize>>,
    returned: Condvar,
}

impl QueuePool {
    /// A pool of `per_device` in-order queues on each device of `context`.
    pub fn new(context: &Context, per_device: usize) -> Result<Self> {
        let devices = context.devices()?;
        Self::from_queues(
            (0..per_device).flat_map(|_| &devices).map(|device| Queue::new(context, device)).collect::<Result<_>>()?,
        )
    }

    /// A pool of these queues, which may be of different contexts and platforms.
    pub fn from_queues(queues: Vec<Queue>) -> Result<Self> {
        if queues.is_empty() {
            return Err(Error::Invalid("a pool needs at least one queue".into()));
        }
        Ok(Self { free: Mutex::new((0..queues.len()).rev().collect()), queues, returned: Condvar::new() })
    }

    /// All its queues, whether free or taken.
    pub fn queues(&self) -> &[Queue] {
        &self.queues
    }

    /// Takes a queue, waiting until one is free.
    pub fn acquire(&self) -> PooledQueue<'_> {
        let mut free = lock(&self.free);
        loop {
            match free.pop() {
                Some(index) => return PooledQueue { pool: self, index },
                None => free = self.returned.wait(free).unwrap_or_else(PoisonError::into_inner),
            }
        }
    }

    /// Runs `work` for each item on whichever queue is free, so that faster devices take more, and returns the results
    /// in order. A queue is finished after each item. No item is started after one has failed.
    pub fn map<T: Send, R: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        work: impl Fn(&Queue, T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let pending = Mutex::new(items.into_iter().enumerate().collect::<Vec<_>>().into_iter());
        let next = || lock(&pending).next();
        let worker = || -> Result<Vec<(usize, R)>> {
            let run = |(place, item)| {
                let queue = self.acquire();
                let result = work(&queue, item)?;
                queue.finish().map(|()| (place, result))
            };
            std::iter::from_fn(next)
                .map(run)
                .collect::<Result<_>>()
                .inspect_err(|_| *lock(&pending) = Vec::new().into_iter())
        };
        let shares = thread::scope(|scope| {
            let threads: Vec<_> = self.queues.iter().map(|_| scope.spawn(worker)).collect();
            let joined =
                threads.into_iter().map(|it| it.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
            joined.collect::<Result<Vec<_>>>()
        })?;
        let mut results: Vec<_> = shares.into_iter().flatten().collect();
        results.sort_unstable_by_key(|(place, _)| *place);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// Waits for the commands of all its queues.
    pub fn finish(&self) -> Result<()> {
        self.queues.iter().try_for_each(Queue::finish)
    }
}

/// A queue that goes back to its [`QueuePool`] when dropped.
#[derive(Debug)]
pub struct PooledQueue<'a> {
    pool: &'a QueuePool,
    index: usize,
}

impl Deref for PooledQueue<'_> {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        &self.pool.queues[self.index]
    }
}

impl Drop for PooledQueue<'_> {
    fn drop(&mut self) {
        lock(&self.pool.free).push(self.index);
        self.pool.returned.notify_one();
    }
}
