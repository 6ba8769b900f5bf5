//! A mutex for objects that a child inherits through `fork`.
//!
//! The child has only the thread that forked, so a lock that another thread held then is never released. The first use
//! in each process finds that out. It then repairs the value, or fails the call that needs it.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{self, MutexGuard, PoisonError, TryLockError};
use std::{panic, ptr, thread};

use crate::{process, settings};

/// A bit of the generation: a thread of that process is taking the mutex over.
const ADOPTING: u32 = 1 << 31;

pub struct Mutex<T> {
    inner: UnsafeCell<sync::Mutex<T>>,
    /// Of the process whose threads may use `inner`.
    generation: AtomicU32,
}

// SAFETY: `inner` is shared as any mutex is, apart from `adopt`, which has it alone.
unsafe impl<T: Send> Sync for Mutex<T> {}

/// Unwinds, which fails the call of the API or the command, if the mutex was held when this process was forked.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    if mutex.is_inherited() && !mutex.adopt(|_, was_held| !was_held) {
        settings::log(format_args!("another thread was using the object when the process was forked"));
        panic::resume_unwind(Box::new(()));
    }
    mutex.lock_own()
}

impl<T> Mutex<T> {
    pub fn new(value: T) -> Self {
        Self { inner: sync::Mutex::new(value).into(), generation: process::generation().into() }
    }

    /// Whether it was made before a `fork`, and has not been locked since.
    #[inline]
    pub fn is_inherited(&self) -> bool {
        self.generation.load(Ordering::Acquire) != process::generation()
    }

    /// Locks, and first calls `repair` if this is the first use after a `fork`. That is told whether the mutex was held
    /// then. If so the value may be half changed, and its parts that own anything must be leaked unread.
    #[inline]
    pub fn lock_or_repair(&self, repair: impl FnOnce(&mut T, bool)) -> MutexGuard<'_, T> {
        if self.is_inherited() {
            self.adopt(|value, was_held| {
                repair(value, was_held);
                true
            });
        }
        self.lock_own()
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.inner.get_mut().get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn lock_own(&self) -> MutexGuard<'_, T> {
        // SAFETY: the mutex is this process's own, so `adopt` does not touch it any more.
        process::lock(unsafe { &*self.inner.get() })
    }

    /// Makes the mutex this process's own, unless `accept` refuses the value.
    #[cold]
    fn adopt(&self, accept: impl FnOnce(&mut T, bool) -> bool) -> bool {
        let own = process::generation();
        let claim = |seen| (seen & !ADOPTING != own).then_some(own | ADOPTING);
        let before = loop {
            match self.generation.fetch_update(Ordering::Acquire, Ordering::Acquire, claim) {
                Ok(before) => break before,
                Err(seen) if seen == own => return true,
                Err(_) => thread::yield_now(),
            }
        };
        // SAFETY: all other threads of this process wait above, and those of its parent are not here.
        let inner = unsafe { &mut *self.inner.get() };
        let was_held = before & ADOPTING != 0 || matches!(inner.try_lock(), Err(TryLockError::WouldBlock));
        let is_accepted = accept(inner.get_mut().unwrap_or_else(PoisonError::into_inner), was_held);
        if is_accepted {
            // SAFETY: the value moves into a mutex that is not locked, and that takes the old one's place.
            unsafe {
                let value = ptr::read(inner).into_inner().unwrap_or_else(PoisonError::into_inner);
                ptr::write(inner, sync::Mutex::new(value));
            }
        }
        self.generation.store(if is_accepted { own } else { before }, Ordering::Release);
        is_accepted
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

#[cfg(test)]
mod tests {
    use std::mem;
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;

    /// As a child finds it.
    fn inherited(is_held: bool) -> Mutex<u32> {
        let mutex = Mutex::new(7);
        if is_held {
            mem::forget(lock(&mutex));
        }
        mutex.generation.fetch_add(1, Ordering::Relaxed);
        mutex
    }

    #[test]
    fn a_free_mutex_is_inherited_with_its_value() {
        assert_eq!(*lock(&inherited(false)), 7);
    }

    #[test]
    fn a_held_mutex_fails_each_use_and_blocks_none() {
        let mutex = inherited(true);
        for _ in 0..2 {
            assert!(catch_unwind(AssertUnwindSafe(|| *lock(&mutex))).is_err());
        }
    }

    #[test]
    fn a_repair_runs_once() {
        for is_held in [false, true] {
            let mutex = inherited(is_held);
            for _ in 0..2 {
                let value = mutex.lock_or_repair(|value, was_held| *value += 1 + u32::from(was_held));
                assert_eq!(*value, 8 + u32::from(is_held));
            }
        }
    }
}
