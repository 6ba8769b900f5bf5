//! Rectangular copies, and copies between buffers and images.

use std::ops::Range;

use ferrocl::pixel::{R, Rgba};
use ferrocl::{Buffer, Code, Error, Image2d, Image3d, Pitch};

use crate::support::*;

/// The places of `ranges` in a grid of `shape`, row after row.
fn places([width, height, _]: [usize; 3], [xs, ys, zs]: [Range<usize>; 3]) -> Vec<usize> {
    let rows = zs.flat_map(|z| ys.clone().map(move |y| (z * height + y) * width));
    rows.flat_map(|row| xs.clone().map(move |x| row + x)).collect()
}

#[test]
fn every_box_of_a_slice_is_read_written_and_copied() {
    let (queue, shape, other) = (queue(), [3, 2, 2], [5, 3, 4]);
    let ranges = |side: usize| (0..=side).flat_map(move |start| (start..=side).map(move |end| start..end));
    for (xs, ys) in ranges(3).flat_map(|xs| ranges(2).map(move |ys| (xs.clone(), ys))) {
        for zs in [0..2, 1..2] {
            let from = [xs.clone(), ys.clone(), zs];
            let to = from.clone().map(|range| 1..1 + range.len());
            let source = Buffer::from_slice(&queue, &Vec::from_iter(0..19_u16)).unwrap().slice(7..).unwrap();
            let target = Buffer::<u16>::zeroed(&queue, 60).unwrap();
            let (read, written) = (source.rect(shape, from.clone()).unwrap(), target.rect(other, to.clone()).unwrap());
            let values: Vec<_> = places(shape, from).into_iter().map(|at| at as u16 + 7).collect();
            assert_eq!(read.to_vec(&queue).unwrap(), values);

            let mut expected = [0; 60];
            places(other, to).into_iter().zip(&values).for_each(|(at, value)| expected[at] = *value);
            written.copy_from(&queue, &read).unwrap();
            assert_eq!(target.to_vec(&queue).unwrap(), expected);
            target.fill(&queue, 0).unwrap();
            written.write(&queue, &values).unwrap();
            assert_eq!(target.to_vec(&queue).unwrap(), expected);
        }
    }
}

#[test]
fn rectangles_follow_the_hosts_pitch() {
    let queue = queue();
    let grid = Buffer::<u8>::zeroed(&queue, 12).unwrap();
    let middle = grid.rect([4, 3], [1..3, 1..3]).unwrap();
    middle.write_pitched(&queue, &[1, 2, 9, 3, 4], Pitch::rows(3)).unwrap();
    grid.rect([4, 3], [0..1, 0..2]).unwrap().copy_from(&queue, &grid.rect([4, 3], [2..3, 1..3]).unwrap()).unwrap();
    assert_eq!(grid.to_vec(&queue).unwrap(), [2, 0, 0, 0, 4, 1, 2, 0, 0, 3, 4, 0]);
    let mut spaced = [9; 6];
    middle.read_pitched(&queue, &mut spaced, Pitch::rows(4)).unwrap();
    assert_eq!(spaced, [1, 2, 9, 9, 3, 4]);

    assert_refused(middle.read_pitched(&queue, &mut spaced, Pitch::rows(5)), "has 6 elements, and must have 7");
    assert_refused(middle.read_pitched(&queue, &mut spaced, Pitch::rows(usize::MAX)), "must have");
    assert_refused(middle.write(&queue, &[1]), "has 1 elements, and must have 4");
    assert_refused(grid.rect([4, 4], [0..1, 0..1]), "has 12 elements, and must have 16");
    assert_refused(grid.rect([4, 3], [0..1, 0..4]), "[0..1, 0..4] is not within [4, 3]");
    assert_refused(middle.copy_from(&queue, &grid.rect([4, 3], [0..1, 0..1]).unwrap()), "cannot copy [1, 1, 1]");
    let overlap = middle.copy_from(&queue, &grid.rect([4, 3], [0..2, 0..2]).unwrap());
    assert_eq!(overlap.unwrap_err().code(), Some(Code::MEM_COPY_OVERLAP));
    let _map = grid.map(&queue).unwrap();
    assert!(matches!(middle.write(&queue, &[0; 4]), Err(Error::Mapped)));
}

#[test]
fn images_and_buffers_exchange_pixels() {
    let queue = queue();
    let data = Buffer::from_slice(&queue, &Vec::from_iter(0..28_u8)).unwrap().slice(4..).unwrap();
    let image = Image2d::<Rgba<u8>>::zeroed(&queue, [3, 2]).unwrap();
    image.copy_from_buffer(&queue, &data).unwrap();
    assert!(image.to_vec(&queue).unwrap().into_iter().eq(4..28));
    image.copy_rect_from(&queue, [0, 0], &image, [2..3, 1..2]).unwrap();
    image.copy_rect_to_buffer(&queue, [0..1, 0..2], &data.slice(..8).unwrap()).unwrap();
    assert_eq!(data.to_vec(&queue).unwrap()[..9], [24, 25, 26, 27, 16, 17, 18, 19, 12]);

    let (volume, values) = (Image3d::<R<u32>>::zeroed(&queue, [2; 3]).unwrap(), Buffer::zeroed(&queue, 8).unwrap());
    volume.copy_rect_from_buffer(&queue, [1..2, 0..1, 0..2], &Buffer::from_slice(&queue, &[5, 6]).unwrap()).unwrap();
    volume.copy_to_buffer(&queue, &values).unwrap();
    assert_eq!(values.to_vec(&queue).unwrap(), [0, 5, 0, 0, 0, 6, 0, 0]);

    assert_refused(image.copy_to_buffer(&queue, &data.whole()), "has 28 elements, and must have 24");
    assert_refused(image.copy_rect_from(&queue, [usize::MAX, 0], &image, [0..1, 0..1]), "not within [3, 2]");
    let _map = data.map(&queue).unwrap();
    assert!(matches!(image.copy_to_buffer(&queue, &data), Err(Error::Mapped)));
}
