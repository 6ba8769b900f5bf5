//! What the commands other than launches do to regions.

use std::ops::Range;
use std::sync::Arc;

use ferrocl_abi::check::Space;
use ferrocl_device::rows::{flatten, rows};
use ferrocl_device::{AddressedPlace, Extent};

use super::byte_set::ByteSet;
use super::footprint::{Footprint, Party, Touch, Touched};
use super::region::{Mapping, Region};
use crate::record::{Buffer, Witness};

/// A box of bytes in a region.
pub struct Part {
    pub region: Arc<Region>,
    pub place: AddressedPlace,
    pub extent: Extent,
}

pub enum Effect {
    /// A side that is in no region is the program's own memory, or the pattern of a fill. Both have one extent.
    Transfer {
        from: Option<Part>,
        to: Option<Part>,
    },
    Map {
        part: Part,
        reads: bool,
        writes: bool,
    },
    Unmap {
        region: Arc<Region>,
        address: u64,
    },
    /// Something that cannot be watched may write these, such as a native kernel.
    Overwrite(Vec<Part>),
}

fn runs(place: AddressedPlace, extent: Extent) -> impl Iterator<Item = Range<u64>> {
    rows(place, extent).map(move |start| start..start + extent[0])
}

impl Part {
    fn runs(&self) -> impl Iterator<Item = Range<u64>> {
        let (mut place, mut extent) = (self.place, self.extent);
        flatten(&mut [&mut place], &mut extent);
        runs(place, extent)
    }

    fn mark_set(&self) {
        self.runs().for_each(|run| self.region.mark_set(run));
    }

    fn note_host_read(&self) {
        self.runs().for_each(|run| self.region.note_host_read(run));
    }

    fn touch(&self, command: &'static str, touch: Touch) {
        let footprint = footprint(&self.region, command, touch, self.runs().collect());
        // Mapped shared memory is host memory, which any transfer may name.
        if !self.region.is_shared {
            footprint.check_maps(&self.region);
        }
        footprint.leave_on(self.region.clone());
    }
}

fn footprint(region: &Region, command: &'static str, touch: Touch, bytes: ByteSet) -> Footprint {
    let Range { start, end } = region.bytes;
    let blame = move |touch: Touch, bytes: Range<u64>| {
        let action = if touch.writes() { "write" } else { "read" }.into();
        let (size, offset, length) = (Some(end - start), (bytes.start - start).cast_signed(), bytes.end - bytes.start);
        let buffer = Buffer { name: String::new(), space: Space::Global, argument: None, size, offset, length };
        let witness = Witness { action, command: Some(command.into()), ..Witness::default() };
        Party { is_kernel: false, witness, buffer: Some(buffer) }
    };
    Footprint { touched: Touched::only(touch, bytes), blame: Box::new(blame) }
}

/// A map and its unmap stand for all that the host does in between.
fn leave_map(region: &Arc<Region>, command: &'static str, map: &Mapping) {
    let touch = if map.writes { Touch::Write } else { Touch::Read };
    footprint(region, command, touch, map.bytes.clone()).leave_on(region.clone());
}

impl Effect {
    /// `command` is the function that enqueued it.
    pub fn apply(&self, command: &'static str) {
        match self {
            Self::Transfer { from, to } => transfer(from.as_ref(), to.as_ref(), command),
            Self::Map { part, .. } if !part.region.needs_maps() => {}
            &Self::Map { ref part, reads, writes } => {
                if reads {
                    part.note_host_read();
                }
                // Nobody sees which bytes the host writes.
                if writes {
                    part.mark_set();
                }
                let map = Mapping { address: part.place.address, bytes: part.runs().collect(), writes };
                leave_map(&part.region, command, &map);
                let maps = &mut part.region.state().maps;
                // Shared memory keeps no count of its maps.
                maps.retain(|other| !part.region.is_shared || other.address != map.address);
                maps.push(map);
            }
            Self::Unmap { region, address } => {
                let take =
                    |maps: &mut Vec<Mapping>| Some(maps.remove(maps.iter().rposition(|map| map.address == *address)?));
                let Some(map) = take(&mut region.state().maps) else { return };
                leave_map(region, command, &map);
            }
            Self::Overwrite(parts) => parts.iter().for_each(Part::mark_set),
        }
    }
}

fn transfer(from: Option<&Part>, to: Option<&Part>, command: &'static str) {
    // The host may write its own memory at any time, and so too what it has mapped.
    let is_hosts = |part: &Part| !part.region.is_tracked() || !part.region.state().maps.is_empty();
    match (from, to) {
        (Some(from), Some(to)) if !is_hosts(to) => {
            for (source, target) in runs(from.place, from.extent).zip(rows(to.place, to.extent)) {
                to.region.copy_marks(target, &from.region, source);
            }
        }
        _ => {
            from.into_iter().for_each(Part::note_host_read);
            to.into_iter().for_each(Part::mark_set);
        }
    }
    for (part, touch) in [(from, Touch::Read), (to, Touch::Write)] {
        if let Some(part) = part {
            part.touch(command, touch);
        }
    }
}
