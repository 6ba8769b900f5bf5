//! Memory as the checker knows it. Only a context whose devices all work in the host's memory has regions.

use std::any::Any;
use std::sync::Arc;

use ferrocl_check::{Effect, Part, Region};
use ferrocl_device::{Bounds, Location, Span};

use super::geometry::Area;
use super::shared::Allocation;
use super::storage::{Domain, Domains, Intent, Storage};
use super::transfer::{Owner, Side};
use super::{Kind, Memory};
use crate::Work;

pub(super) fn has_regions(domains: &Domains) -> bool {
    ferrocl_check::is_on() && domains.count() == 1
}

fn erased(region: Option<&Arc<Region>>) -> Option<Arc<dyn Any + Send + Sync>> {
    Some(region?.clone())
}

impl Storage {
    /// Does nothing the second time.
    #[cold]
    pub(super) fn make_region(&self, has_content: bool) {
        let Ok(start) = self.address(Domain::HOST) else { return };
        self.region.get_or_init(|| match self.borrowed {
            Some(_) => Region::of_host_pointer(start..start + self.size),
            None => Region::of_object(start..start + self.size, has_content),
        });
    }

    #[inline]
    fn part(&self, area: Area) -> Option<Part> {
        let region = self.region.get()?.clone();
        let place = area.place(Location::Host(self.address(Domain::HOST).ok()?)).addressed();
        Some(Part { region, place, extent: area.extent })
    }
}

impl Memory {
    /// The object starts at the address `start`.
    #[cold]
    pub(crate) fn bounds(&self, argument: usize, start: u64) -> Bounds {
        Bounds {
            argument,
            span: Span { start, end: start + self.size },
            is_read_only: !self.flags.kernels_write(),
            is_write_only: !self.flags.kernels_read(),
            texel_bytes: if let Kind::Image(image) = &self.kind { image.pixel_bytes } else { 0 },
            region: erased(self.storage.region.get()),
        }
    }
}

impl Allocation {
    #[cold]
    pub(crate) fn bounds(&self, argument: usize) -> Bounds {
        let span = Span { start: self.bytes().start, end: self.bytes().end };
        Bounds { region: erased(self.region.as_ref()), ..Bounds::plain(argument, span) }
    }

    /// The area is in the address space.
    pub(super) fn part(&self, area: Area) -> Option<Part> {
        Some(Part {
            region: self.region.clone()?,
            place: area.place(Location::Host(0)).addressed(),
            extent: area.extent,
        })
    }
}

impl Side {
    #[inline]
    pub(super) fn part(&self) -> Option<Part> {
        match &self.owner {
            Owner::Object(memory) => memory.storage.part(self.area),
            Owner::Shared { allocation, .. } => allocation.part(self.area),
            Owner::Program => None,
        }
    }
}

/// A side is absent if it is no memory of the driver's.
#[inline]
pub(super) fn transfer(from: Option<&Side>, to: Option<&Side>) -> Option<Effect> {
    let (source, target) = (from.and_then(Side::part), to.and_then(Side::part));
    let start = |side: Option<&Side>, part: &Option<Part>| {
        part.as_ref().map_or(Some(side?.area.start), |it| Some(it.place.address))
    };
    // A transfer between a buffer and the pointer of its own map moves nothing.
    let moves = (source.is_some() || target.is_some()) && start(from, &source) != start(to, &target);
    moves.then_some(Effect::Transfer { from: source, to: target })
}

/// Flags of zero promise nothing.
pub(super) fn map(part: Option<Part>, flags: opencl_sys::cl_map_flags) -> Option<Effect> {
    let (reads, writes) = (flags & opencl_sys::CL_MAP_READ != 0, flags != opencl_sys::CL_MAP_READ);
    Some(Effect::Map { part: part?, reads, writes })
}

impl Work {
    /// For a function of the host, which may write all that it uses.
    pub(crate) fn note_overwrites(&mut self) {
        let written = self.uses.iter().filter(|used| used.intent != Intent::Read);
        let areas = written
            .filter_map(|used| Some((used, Area::line(used.bytes.start, used.bytes.end - used.bytes.start).ok()?)));
        let parts: Vec<_> = areas.filter_map(|(used, area)| used.memory.storage.part(area)).collect();
        self.note_effect((!parts.is_empty()).then_some(Effect::Overwrite(parts)));
    }
}
