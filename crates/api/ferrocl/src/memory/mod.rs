//! Buffers, images and shared virtual memory.

mod buffer;
mod host;
mod image;
mod map;
mod rect;
mod svm;
mod transfer;
mod usage;

pub use buffer::Buffer;
pub use image::{Image, Image2d, Image3d};
pub use map::{Map, MapMut};
pub use rect::{Pitch, Rect};
pub use svm::Svm;
pub use transfer::Transfer;
pub(crate) use usage::Enqueuing;

use crate::element::zero;
use crate::{Element, Error, Result};

/// The size of an allocation of `len` elements. OpenCL has no empty ones.
fn allocation_size<T>(len: usize) -> Result<usize> {
    let bytes = len.max(1).checked_mul(size_of::<T>()).filter(|&bytes| bytes <= isize::MAX as usize);
    bytes.ok_or_else(|| Error::Invalid(format!("{len} elements of {} bytes do not fit in memory", size_of::<T>())))
}

fn zeroed_vec<T: Element>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).map_err(|error| Error::Invalid(format!("cannot hold {len} elements: {error}")))?;
    values.resize(len, zero());
    Ok(values)
}
