//! A one-shot channel that can be awaited: a value that arrives once, from another thread.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

/// No state in this crate is left half-changed by a panic, so poisoning tells nothing.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) struct Signal<T>(Mutex<(Option<T>, Option<Waker>)>);

impl<T: Clone> Signal<T> {
    pub fn new() -> Self {
        Self(Mutex::new((None, None)))
    }

    pub fn set(&self, value: T) {
        let (_, waker) = std::mem::replace(&mut *lock(&self.0), (Some(value), None));
        if let Some(waker) = waker {
            waker.wake();
        }
    }

    pub fn poll(&self, context: &Context<'_>) -> Poll<T> {
        let (value, waker) = &mut *lock(&self.0);
        if let Some(value) = value {
            return Poll::Ready(value.clone());
        }
        *waker = Some(context.waker().clone());
        Poll::Pending
    }
}
