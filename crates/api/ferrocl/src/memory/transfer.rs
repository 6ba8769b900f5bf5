//! Transfers that run in the background.

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use crate::{Event, EventFuture, Queue, Result};

/// A read or a write in progress. It owns the host's data, and gives it back when waited for or awaited.
///
/// Dropping it waits for the command, and leaking it leaks the data, so the driver never touches freed memory.
#[must_use = "dropping a transfer waits for it"]
pub struct Transfer<T> {
    data: Vec<T>,
    event: Event,
    future: Option<EventFuture>,
    /// Absent once the command's outcome has been returned.
    queue: Option<Queue>,
}

impl<T> Transfer<T> {
    /// Enqueues a command on the elements of `data`, which stay where they are when the vector moves.
    pub(super) fn start(
        queue: &Queue,
        mut data: Vec<T>,
        enqueue: impl FnOnce(*mut T) -> Result<Event>,
    ) -> Result<Self> {
        let event = enqueue(data.as_mut_ptr())?;
        let transfer = Self { data, event, future: None, queue: Some(queue.clone()) };
        transfer.event.flush()?;
        Ok(transfer)
    }

    /// The command's event.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Waits for the command, and returns the data.
    pub fn wait(mut self) -> Result<Vec<T>> {
        self.queue = None;
        self.event.wait()?;
        Ok(mem::take(&mut self.data))
    }
}

impl<T> Unpin for Transfer<T> {}

impl<T> Future for Transfer<T> {
    type Output = Result<Vec<T>>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { data, event, future, queue } = self.get_mut();
        let outcome = ready!(Pin::new(future.get_or_insert_with(|| event.clone().into_future())).poll(context));
        *queue = None;
        outcome?;
        Poll::Ready(Ok(mem::take(data)))
    }
}

impl<T> Drop for Transfer<T> {
    fn drop(&mut self) {
        if self.data.is_empty() {
            return;
        }
        let stopped = match &self.queue {
            Some(queue) => queue.settle(&self.event),
            None => self.event.settle().map(drop),
        };
        if stopped.is_err() {
            mem::forget(mem::take(&mut self.data));
        }
    }
}
