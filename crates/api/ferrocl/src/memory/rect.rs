//! Rectangles and boxes within a buffer, and the layout of the host's side of a transfer.

use std::array;
use std::ops::Range;

use opencl_sys::CL_TRUE;

use super::zeroed_vec;
use crate::queue::enqueue;
use crate::{Buffer, Element, Error, Event, Queue, Result};

pub(super) const ORIGIN: [usize; 3] = [0; 3];

/// The distances between rows and between slices in host data, in elements of that data. Zero means no gap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pitch {
    /// From the start of a row to the start of the next.
    pub row: usize,
    /// From the start of a slice of a volume to the start of the next.
    pub slice: usize,
}

impl Pitch {
    /// Rows this far apart, and no gap between slices.
    pub fn rows(row: usize) -> Self {
        Self { row, slice: 0 }
    }

    /// Checks that `data` holds a box of `size` elements, which is not empty, and gives both pitches in bytes.
    pub(super) fn in_bytes<T>(self, what: &'static str, size: [usize; 3], data: &[T]) -> Result<[usize; 2]> {
        let [width, height, depth] = size;
        let row = if self.row == 0 { width } else { self.row };
        let slice = if self.slice == 0 { row.saturating_mul(height) } else { self.slice };
        if row < width || slice < row.saturating_mul(height) {
            return Err(Error::Invalid(format!("{self:?} must span rows of {width} elements, and {height} rows")));
        }
        let expected =
            slice.saturating_mul(depth - 1).saturating_add(row.saturating_mul(height - 1)).saturating_add(width);
        if data.len() < expected {
            return Err(Error::Length { what, expected, given: data.len() });
        }
        // A pitch that spans nothing is left to the driver, as it may be too large to count in bytes.
        let bytes = |pitch: usize, is_used: bool| if is_used { pitch * size_of::<T>() } else { 0 };
        Ok([bytes(row, height > 1 || depth > 1), bytes(slice, depth > 1)])
    }
}

/// Three sides, of which those past `D` are one.
pub(super) fn in_three<const D: usize>(size: [usize; D]) -> [usize; 3] {
    array::from_fn(|axis| size.get(axis).copied().unwrap_or(1))
}

/// The origin and the size of `ranges`, if they lie within `shape`.
pub(super) fn locate<const D: usize>(shape: [usize; D], ranges: &[Range<usize>; D]) -> Result<[[usize; 3]; 2]> {
    const { assert!(matches!(D, 1..=3), "a rectangle has one, two or three dimensions") };
    if ranges.iter().zip(shape).any(|(range, side)| range.start > range.end || range.end > side) {
        return Err(Error::Invalid(format!("{ranges:?} is not within {shape:?}")));
    }
    let origin = array::from_fn(|axis| ranges.get(axis).map_or(0, |range| range.start));
    Ok([origin, in_three(ranges.each_ref().map(Range::len))])
}

/// A rectangle or a box of a buffer's elements, from [`Buffer::rect`]. It shares the buffer's memory.
#[derive(Clone, Debug)]
pub struct Rect<T: Element> {
    buffer: Buffer<T>,
    shape: [usize; 3],
    origin: [usize; 3],
    size: [usize; 3],
}

impl<T: Element> Buffer<T> {
    /// Sees the elements as a grid of `[width, height]` or `[width, height, depth]`, row after row, and takes a range
    /// of each side.
    ///
    /// ```no_run
    /// # let queue = ferrocl::Queue::open()?;
    /// let grid = ferrocl::Buffer::<f32>::zeroed(&queue, 640 * 480)?;
    /// let column = |x: usize| grid.rect([640, 480], [x..x + 1, 0..480]);
    /// column(0)?.copy_from(&queue, &column(639)?)?;
    /// # Ok::<(), ferrocl::Error>(())
    /// ```
    pub fn rect<const D: usize>(&self, shape: [usize; D], ranges: [Range<usize>; D]) -> Result<Rect<T>> {
        Error::check_length("the grid's buffer", shape.into_iter().fold(1, usize::saturating_mul), self.len())?;
        let [origin, size] = locate(shape, &ranges)?;
        Ok(Rect { buffer: self.clone(), shape: in_three(shape), origin, size })
    }
}

impl<T: Element> Rect<T> {
    /// The width, the height and the depth.
    pub fn size(&self) -> [usize; 3] {
        self.size
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        if self.is_empty() { 0 } else { self.size.iter().product() }
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.size.contains(&0)
    }

    /// The origin and the size, with `x` in bytes; and the pitches in bytes.
    fn in_bytes(&self) -> ([usize; 3], [usize; 3], [usize; 2]) {
        let ([x, y, z], [width, height, depth], row) = (self.origin, self.size, self.shape[0] * size_of::<T>());
        let origin = [(self.buffer.offset() + x) * size_of::<T>(), y, z];
        (origin, [width * size_of::<T>(), height, depth], [row, row * self.shape[1]])
    }

    /// Enqueues a command on the rectangle. OpenCL refuses empty ones, so a marker stands in for those.
    fn command(&self, queue: &Queue, enqueue: impl FnOnce() -> Result<Event>) -> Result<Event> {
        let _enqueuing = self.buffer.begin_command(queue)?;
        if self.is_empty() { queue.marker() } else { enqueue() }
    }

    fn host_pitches(&self, data: &[T], pitch: Pitch) -> Result<[usize; 2]> {
        let [row, slice] = pitch.in_bytes("the rectangle's host data", self.size, data)?;
        if !slice.is_multiple_of(row) {
            return Err(Error::Invalid(format!("the slices of {pitch:?} must be whole rows")));
        }
        Ok([row, slice])
    }

    /// Starts to replace the elements with those of `source`, which must be of the same size and must not overlap
    /// them. Two rectangles of one buffer must be from grids of one width.
    pub fn copy_from(&self, queue: &Queue, source: &Self) -> Result<Event> {
        if self.size != source.size {
            return Err(Error::Invalid(format!("cannot copy {:?} elements to {:?}", source.size, self.size)));
        }
        let _enqueuing = source.buffer.begin_command(queue)?;
        self.command(queue, || {
            let ((from, size, [from_row, from_slice]), (to, _, [row, slice])) = (source.in_bytes(), self.in_bytes());
            let (source, target) = (source.buffer.as_raw(), self.buffer.as_raw());
            // SAFETY: both buffers are alive and of the queue's context.
            unsafe {
                let (from, to, size) = (from.as_ptr(), to.as_ptr(), size.as_ptr());
                enqueue!(
                    queue,
                    Some("copy"),
                    clEnqueueCopyBufferRect(source, target, from, to, size, from_row, from_slice, row, slice)
                )
            }
        })
    }

    /// Replaces the elements with `data`, which has no gaps, and waits for that.
    pub fn write(&self, queue: &Queue, data: &[T]) -> Result<()> {
        Error::check_length("the slice to write", self.len(), data.len())?;
        self.write_pitched(queue, data, Pitch::default())
    }

    /// Replaces the elements with `data`, whose rows and slices lie `pitch` apart, and waits for that.
    pub fn write_pitched(&self, queue: &Queue, data: &[T], pitch: Pitch) -> Result<()> {
        let written = self.command(queue, || {
            let ((origin, size, [row, slice]), host) = (self.in_bytes(), self.host_pitches(data, pitch)?);
            let (raw, zero, from) = (self.buffer.as_raw(), ORIGIN, data.as_ptr().cast());
            // SAFETY: `host_pitches` checked that the data spans the rectangle, and the call blocks.
            unsafe {
                let (origin, zero, size) = (origin.as_ptr(), zero.as_ptr(), size.as_ptr());
                enqueue!(
                    queue,
                    Some("write"),
                    clEnqueueWriteBufferRect(raw, CL_TRUE, origin, zero, size, row, slice, host[0], host[1], from)
                )
            }
        });
        written?.wait()
    }

    /// Copies the elements into `data`, whose rows and slices lie `pitch` apart, and waits for that.
    pub fn read_pitched(&self, queue: &Queue, data: &mut [T], pitch: Pitch) -> Result<()> {
        let read = self.command(queue, || {
            let ((origin, size, [row, slice]), host) = (self.in_bytes(), self.host_pitches(data, pitch)?);
            let (raw, zero, to) = (self.buffer.as_raw(), ORIGIN, data.as_mut_ptr().cast());
            // SAFETY: `host_pitches` checked that the data spans the rectangle, and the call blocks.
            unsafe {
                let (origin, zero, size) = (origin.as_ptr(), zero.as_ptr(), size.as_ptr());
                enqueue!(
                    queue,
                    Some("read"),
                    clEnqueueReadBufferRect(raw, CL_TRUE, origin, zero, size, row, slice, host[0], host[1], to)
                )
            }
        });
        read.map(drop)
    }

    /// Copies the elements into a new vector, row after row, and waits for that.
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<T>> {
        let mut data = zeroed_vec(self.len())?;
        self.read_pitched(queue, &mut data, Pitch::default()).map(|()| data)
    }
}
