//! Temporary buffers, kept between calls.

use std::any::Any;
use std::ops::Deref;
use std::sync::Mutex;

use ferrocl::{Buffer, Element, Result};

use crate::{Algorithms, lock};

#[derive(Default)]
pub struct Pool(Mutex<Vec<Box<dyn Any + Send>>>);

/// Goes back to the pool when dropped. Its commands may still be pending, as the next user's come after them.
pub struct Scratch<'a, T: Element> {
    pool: &'a Pool,
    buffer: Buffer<T>,
}

impl Algorithms {
    /// A buffer that a command must write before another reads it.
    pub(crate) fn scratch<T: Element>(&self, len: usize) -> Result<Scratch<'_, T>> {
        let pool = &self.0.scratch;
        let mut free = lock(&pool.0);
        let kept = free.iter().enumerate().filter_map(|(at, it)| Some((at, it.downcast_ref::<Buffer<T>>()?.clone())));
        // The smallest that fits; failing that one is replaced, so that the pool does not grow with each new size.
        let best = kept.min_by_key(|(_, buffer)| (buffer.len() < len, buffer.len()));
        let best = best.inspect(|(at, _)| drop(free.swap_remove(*at))).filter(|(_, buffer)| buffer.len() >= len);
        let buffer = match best {
            Some((_, buffer)) => buffer.slice(..len)?,
            // SAFETY: it stays within this crate, whose algorithms write it first.
            None => unsafe { Buffer::uninit(self.queue(), len) }?,
        };
        Ok(Scratch { pool, buffer })
    }

    pub(crate) fn copy_of<T: Element>(&self, buffer: &Buffer<T>) -> Result<Scratch<'_, T>> {
        let copy = self.scratch(buffer.len())?;
        copy.copy_from(self.queue(), buffer).map(|_| copy)
    }

    /// Frees the temporary memory of earlier calls. It can be as large as the largest input.
    pub fn release_memory(&self) {
        lock(&self.0.scratch.0).clear();
    }
}

impl<T: Element> Deref for Scratch<'_, T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.buffer
    }
}

impl<T: Element> Drop for Scratch<'_, T> {
    fn drop(&mut self) {
        lock(&self.pool.0).push(Box::new(self.buffer.whole()));
    }
}
