//! Copies and fills, cut into those that OpenCL has.

use ferrocl_device::rows::flatten;
use ferrocl_device::{AddressedPlace, Error, Extent, Location, Place, Result};

use crate::buffer::Buffer;
use crate::driver::{Memory, Queue, Rows};
use crate::image::Access;

/// The bytes from the start of a box to its end.
pub fn reach(row_pitch: u64, slice_pitch: u64, [width, rows, slices]: Extent) -> u64 {
    (slices - 1) * slice_pitch + (rows - 1) * row_pitch + width
}

/// A box without gaps, at the start of a buffer.
pub fn packed(buffer: &Memory, [width, rows, _]: Extent) -> Rows<'_> {
    Rows { buffer: Some(buffer), start: 0, row_pitch: width, slice_pitch: width * rows }
}

/// Makes a place ready for a command. The access is absent on the host.
fn prepare<'a>(queue: &mut Queue, place: &'a Place<'_>, extent: Extent) -> Result<(Rows<'a>, Option<Access<'a>>)> {
    let Place { row_pitch, slice_pitch, .. } = *place;
    let (buffer, start) = match &place.start {
        Location::Host(address) => return Ok((Rows { buffer: None, start: *address, row_pitch, slice_pitch }, None)),
        Location::Resource(resource, offset) => (Buffer::of(resource), *offset),
    };
    let access = Access { buffer, bytes: start..start + reach(row_pitch, slice_pitch, extent), token: None };
    access.prepare(queue)?;
    Ok((Rows { buffer: Some(&buffer.memory), start, row_pitch, slice_pitch }, Some(access)))
}

/// # Safety
/// The bytes on the host must be valid until the command has ended.
pub unsafe fn copy(queue: &mut Queue, from: &Place<'_>, to: &Place<'_>, extent: Extent) -> Result<()> {
    let ((from, _), (to, written)) = (prepare(queue, from, extent)?, prepare(queue, to, extent)?);
    written.inspect(Access::note_write);
    if from.buffer.is_some() && to.buffer.is_some() {
        copy_between_buffers(queue, from, to, extent)
    } else {
        // SAFETY: the caller vouches for the bytes.
        unsafe { copy_rows(queue, from, to, extent) }
    }
}

pub fn fill(queue: &mut Queue, to: &Place<'_>, extent: Extent, pattern: &[u8]) -> Result<()> {
    let (to, Some(written)) = prepare(queue, to, extent)? else {
        return Err(Error::OutOfResources("a wrapped device does not reach the host's memory".into()));
    };
    written.note_write();
    let size = extent.iter().product();
    if written.bytes.end - written.bytes.start == size {
        return Ok(queue.fill(&written.buffer.memory, to.start, size, pattern)?);
    }
    // OpenCL fills no rectangle of a buffer.
    let scratch = queue.context.create_buffer(size)?;
    queue.fill(&scratch, 0, size, pattern)?;
    copy_between_buffers(queue, packed(&scratch, extent), to, extent)
}

/// # Panics
/// If a side is on the host.
pub fn copy_between_buffers(queue: &mut Queue, from: Rows<'_>, to: Rows<'_>, extent: Extent) -> Result<()> {
    let (source, target) = from.buffer.zip(to.buffer).expect("both sides are in buffers");
    let size = extent.iter().product();
    let has_gaps = |side: Rows<'_>| reach(side.row_pitch, side.slice_pitch, extent) != size;
    // Within one buffer, OpenCL takes only rectangles with the same pitches, and drivers differ on when they overlap.
    if std::ptr::eq(source, target) && (has_gaps(from) || has_gaps(to)) {
        let scratch = queue.context.create_buffer(size)?;
        copy_between_buffers(queue, from, packed(&scratch, extent), extent)?;
        return copy_between_buffers(queue, packed(&scratch, extent), to, extent);
    }
    // SAFETY: neither side is on the host.
    unsafe { copy_rows(queue, from, to, extent) }
}

/// # Safety
/// As for [`copy`].
unsafe fn copy_rows(queue: &mut Queue, from: Rows<'_>, to: Rows<'_>, mut extent: Extent) -> Result<()> {
    let [mut source, mut target] = [from, to].map(|Rows { start, row_pitch, slice_pitch, .. }| AddressedPlace {
        address: start,
        row_pitch,
        slice_pitch,
        on_host: false,
    });
    flatten(&mut [&mut source, &mut target], &mut extent);
    let (from, to) = (Rows { row_pitch: source.row_pitch, ..from }, Rows { row_pitch: target.row_pitch, ..to });
    if extent[1] == 1 {
        // SAFETY: the caller vouches for the bytes.
        return Ok(unsafe { queue.copy(from, to, extent[0]) }?);
    }
    // SAFETY: as above, since the rectangles are parts of the box.
    each_rectangle([from, to], extent, &mut |[from, to], extent| Ok(unsafe { queue.copy_rectangle(from, to, extent) }?))
}

/// Cuts a box into rectangles that every driver takes. OpenCL demands slice pitches of whole rows, which an image need
/// not have. And CUDA demands that, counted from the buffer's start, no row runs past its pitch and no slice past its.
fn each_rectangle<'a>(
    sides: [Rows<'a>; 2],
    extent @ [width, rows, slices]: Extent,
    copy: &mut impl FnMut([Rows<'a>; 2], Extent) -> Result<()>,
) -> Result<()> {
    let room = |side: &Rows<'_>, pitch: u64| if side.buffer.is_some() { pitch - side.start % pitch } else { pitch };
    let has_whole_slices = |side: &Rows<'_>| {
        side.slice_pitch.is_multiple_of(side.row_pitch)
            && reach(side.row_pitch, 0, [width, rows, 1]) <= room(side, side.slice_pitch)
    };
    if slices > 1 && !sides.iter().all(has_whole_slices) {
        let at = |slice: u64| sides.map(|side| Rows { start: side.start + slice * side.slice_pitch, ..side });
        return (0..slices).try_for_each(|slice| each_rectangle(at(slice), [width, rows, 1], copy));
    }
    let columns = sides.iter().map(|side| room(side, side.row_pitch)).fold(width, u64::min);
    if columns == width {
        return copy(sides, extent);
    }
    copy(sides, [columns, rows, slices])?;
    each_rectangle(
        sides.map(|side| Rows { start: side.start + columns, ..side }),
        [width - columns, rows, slices],
        copy,
    )
}
