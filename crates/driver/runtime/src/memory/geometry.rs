//! Boxes of bytes in linear memory.

use std::ops::Range;

use ferrocl_device::{Extent, Location, Place};
use opencl_sys::CL_INVALID_VALUE;

use crate::{Error, Result};

pub(super) const OUT_OF_BOUNDS: Error = Error::new(CL_INVALID_VALUE, "the region is out of bounds");

/// One side of a rectangular transfer, as the program gives it. Pitches of zero mean that there are no gaps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rectangle {
    pub origin: [u64; 3],
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

/// Rows that lie in ascending order without overlap, and whose end does not overflow.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Area {
    pub start: u64,
    pub end: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
    pub extent: Extent,
}

impl Area {
    pub fn line(start: u64, size: u64) -> Result<Self> {
        let end = start.checked_add(size).ok_or(OUT_OF_BOUNDS)?;
        Ok(Self { start, end, row_pitch: size, slice_pitch: size, extent: [size, 1, 1] })
    }

    /// Allows any slice pitch that is large enough.
    pub fn new(rectangle: Rectangle, extent: Extent) -> Result<Self> {
        ensure!(!extent.contains(&0), CL_INVALID_VALUE, "the region is empty");
        let or_tight = |pitch, tight| if pitch == 0 { tight } else { pitch };
        let row_pitch = or_tight(rectangle.row_pitch, extent[0]);
        ensure!(row_pitch >= extent[0], CL_INVALID_VALUE, "the row pitch is less than a row");
        let slice = row_pitch.checked_mul(extent[1]).ok_or(OUT_OF_BOUNDS)?;
        let slice_pitch = or_tight(rectangle.slice_pitch, slice);
        ensure!(slice_pitch >= slice, CL_INVALID_VALUE, "the slice pitch is less than a slice");
        let offset =
            |[x, y, z]: [u64; 3]| y.checked_mul(row_pitch)?.checked_add(z.checked_mul(slice_pitch)?)?.checked_add(x);
        let start = offset(rectangle.origin).ok_or(OUT_OF_BOUNDS)?;
        let end = offset([extent[0], extent[1] - 1, extent[2] - 1]).and_then(|span| span.checked_add(start));
        Ok(Self { start, end: end.ok_or(OUT_OF_BOUNDS)?, row_pitch, slice_pitch, extent })
    }

    /// Follows the stricter rule of buffers.
    pub fn in_buffer(rectangle: Rectangle, extent: Extent) -> Result<Self> {
        let area = Self::new(rectangle, extent)?;
        let has_whole_rows = area.slice_pitch.is_multiple_of(area.row_pitch);
        ensure!(has_whole_rows, CL_INVALID_VALUE, "the slice pitch is not a multiple of the row pitch");
        Ok(area)
    }

    pub fn tight(start: u64, extent: Extent) -> Result<Self> {
        Self::new(Rectangle { origin: [start, 0, 0], row_pitch: 0, slice_pitch: 0 }, extent)
    }

    pub fn moved(self, distance: u64) -> Result<Self> {
        let end = self.end.checked_add(distance).ok_or(OUT_OF_BOUNDS)?;
        Ok(Self { start: self.start + distance, end, ..self })
    }

    pub fn bytes(&self) -> Range<u64> {
        self.start..self.end
    }

    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }

    pub fn has_gaps(&self) -> bool {
        self.extent.iter().product::<u64>() != self.end - self.start
    }

    /// `base` is what the area's offsets count from.
    pub fn place<'a>(&self, base: Location<'a>) -> Place<'a> {
        Place { start: base.after(self.start), row_pitch: self.row_pitch, slice_pitch: self.slice_pitch }
    }

    /// The rows, or all of them as one if they have no gaps.
    pub fn runs(self) -> impl Iterator<Item = Range<u64>> {
        let [width, rows, slices] = if self.has_gaps() { self.extent } else { [self.end - self.start, 1, 1] };
        let starts = (0..slices).map(move |slice| self.start + slice * self.slice_pitch);
        let starts = starts.flat_map(move |start| (0..rows).map(move |row| start + row * self.row_pitch));
        starts.map(move |start| start..start + width)
    }

    /// Whether any byte is in both.
    pub fn overlaps(&self, other: &Self) -> bool {
        if self.start.max(other.start) >= self.end.min(other.end) {
            return false;
        }
        let mut others = other.runs().peekable();
        self.runs().any(|row| {
            while others.next_if(|earlier| earlier.end <= row.start).is_some() {}
            others.peek().is_some_and(|next| next.start < row.end)
        })
    }
}
