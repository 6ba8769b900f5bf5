//! Buffers from and to the arrays of `ndarray`. A buffer holds an array row after row, whatever its strides are.

use ndarray::{Array, ArrayRef, ArrayView, ArrayViewMut, Dimension, IntoDimension, ShapeError};

use crate::{Buffer, Element, Error, Map, MapMut, Queue, Result};

/// The dimensions, if they have room for exactly `len` elements.
fn dimensions<S: IntoDimension>(shape: S, len: usize) -> Result<S::Dim> {
    let shape = shape.into_dimension();
    Error::check_length("the array's buffer", shape.size_checked().unwrap_or(usize::MAX), len)?;
    Ok(shape)
}

fn refusal(error: ShapeError) -> Error {
    Error::Invalid(format!("no array has this shape: {error}"))
}

/// Calls `with` on the elements in their logical order, which copies them only if they lie in another.
fn in_order<T: Element, R>(array: &ArrayRef<T, impl Dimension>, with: impl FnOnce(&[T]) -> R) -> R {
    match array.as_slice() {
        Some(elements) => with(elements),
        None => with(&array.iter().copied().collect::<Vec<_>>()),
    }
}

/// With the feature `ndarray`.
impl<T: Element> Buffer<T> {
    /// A copy of an array or a view, with the last index changing fastest.
    pub fn from_array<D: Dimension>(queue: &Queue, array: &ArrayRef<T, D>) -> Result<Self> {
        in_order(array, |elements| Self::from_slice(queue, elements))
    }

    /// Replaces the elements with those of an array or a view, which must be as many, and waits for that.
    pub fn write_array<D: Dimension>(&self, queue: &Queue, array: &ArrayRef<T, D>) -> Result<()> {
        in_order(array, |elements| self.write(queue, elements))
    }

    /// Copies the elements into an array or a view, which must have as many, and waits for that.
    pub fn read_array<D: Dimension>(&self, queue: &Queue, array: &mut ArrayRef<T, D>) -> Result<()> {
        if let Some(elements) = array.as_slice_mut() {
            return self.read(queue, elements);
        }
        array.assign(&self.to_array(queue, array.raw_dim())?);
        Ok(())
    }

    /// Copies the elements into a new array of this shape, and waits for that.
    pub fn to_array<S: IntoDimension>(&self, queue: &Queue, shape: S) -> Result<Array<T, S::Dim>> {
        Array::from_shape_vec(dimensions(shape, self.len())?, self.to_vec(queue)?).map_err(refusal)
    }
}

/// With the feature `ndarray`.
impl<T: Element> Map<'_, T> {
    /// The elements as an array of this shape, with no copy.
    pub fn as_array_view<S: IntoDimension>(&self, shape: S) -> Result<ArrayView<'_, T, S::Dim>> {
        ArrayView::from_shape(dimensions(shape, self.len())?, self).map_err(refusal)
    }
}

/// With the feature `ndarray`.
impl<T: Element> MapMut<'_, T> {
    /// The elements as an array of this shape, with no copy.
    pub fn as_array_view_mut<S: IntoDimension>(&mut self, shape: S) -> Result<ArrayViewMut<'_, T, S::Dim>> {
        ArrayViewMut::from_shape(dimensions(shape, self.len())?, self).map_err(refusal)
    }
}
