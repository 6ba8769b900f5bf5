//! A box of bytes with pitches. It travels *packed*, with no gaps, in pieces that may end anywhere.

use std::ops::Range;

use ferrocl_device::Extent;

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub extent: Extent,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

/// A smaller box within a [`Layout`].
pub struct Part {
    /// From the start of the whole box, with its pitches.
    pub offset: u64,
    /// From the start of the piece.
    pub packed_offset: u64,
    pub extent: Extent,
}

impl Layout {
    /// The bytes from the first to the last. None if the box is empty, overlaps itself or is beyond all memory.
    pub fn span(&self) -> Option<u64> {
        let repeat = |length: u64, count: u64, pitch: u64| match count {
            1 => Some(length),
            2.. if pitch >= length => pitch.checked_mul(count - 1)?.checked_add(length),
            _ => None,
        };
        let [width, rows, slices] = self.extent;
        repeat(repeat(width, rows, self.row_pitch)?, slices, self.slice_pitch).filter(|_| width > 0)
    }

    /// Without the gaps. It is no more than the [span](Self::span).
    pub fn bytes(&self) -> u64 {
        self.extent.iter().product()
    }

    pub fn is_packed(&self) -> bool {
        self.span() == Some(self.bytes())
    }

    /// The at most five boxes that make up a piece: part of a row, rows, slices, rows, and part of a row.
    pub fn parts(self, piece: Range<u64>) -> impl Iterator<Item = Part> {
        let [width, rows, _] = self.extent;
        let mut position = piece.start;
        std::iter::from_fn(move || {
            let left = Some(piece.end - position).filter(|&left| left > 0)?;
            let (x, y, z) = (position % width, position / width % rows, position / (width * rows));
            let extent = if x > 0 || left < width {
                [left.min(width - x), 1, 1]
            } else if y > 0 || left < width * rows {
                [width, (left / width).min(rows - y), 1]
            } else {
                [width, rows, left / (width * rows)]
            };
            let offset = x + y * self.row_pitch + z * self.slice_pitch;
            let part = Part { offset, packed_offset: position - piece.start, extent };
            position += extent.iter().product::<u64>();
            Some(part)
        })
    }

    /// The rows of a piece in their order, as offsets from the start of the box.
    pub fn rows(self, piece: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        self.parts(piece).flat_map(move |Part { offset, extent: [width, rows, slices], .. }| {
            let start = move |row| offset + row % rows * self.row_pitch + row / rows * self.slice_pitch;
            (0..rows * slices).map(start).map(move |start| start..start + width)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::tests::config())]

        #[test]
        fn a_piece_has_its_own_bytes_in_order(
            extent in [1..5_u64, 1..5, 1..5],
            gaps in [0..3_u64, 0..3],
            ends in [0..65_u64, 0..65],
        ) {
            let [width, rows, _] = extent;
            let row_pitch = width + gaps[0];
            let layout = Layout { extent, row_pitch, slice_pitch: row_pitch * rows + gaps[1] };
            let [one, other] = ends.map(|end| end.min(layout.bytes()));
            let piece = one.min(other)..one.max(other);
            let place = |at: u64| at % width + at / width % rows * row_pitch + at / width / rows * layout.slice_pitch;
            prop_assert!(layout.rows(piece.clone()).flatten().eq(piece.clone().map(place)));
            prop_assert!(layout.parts(piece.clone()).count() <= 5);
            let is_in_place = |part: Part| part.offset == place(piece.start + part.packed_offset);
            prop_assert!(layout.parts(piece.clone()).all(is_in_place));
            prop_assert_eq!(layout.span(), Some(place(layout.bytes() - 1) + 1));
        }
    }

    #[test]
    fn a_box_that_cannot_be_has_no_span() {
        let span = |extent, row_pitch, slice_pitch| Layout { extent, row_pitch, slice_pitch }.span();
        assert_eq!(span([4, 1, 1], 0, 0), Some(4));
        assert_eq!(span([0, 2, 1], 8, 0), None);
        assert_eq!(span([4, 0, 1], 8, 0), None);
        assert_eq!(span([4, 2, 1], 3, 0), None);
        assert_eq!(span([4, 2, 2], 4, 7), None);
        assert_eq!(span([4, 3, 1], 1 << 63, 0), None);
    }
}
