//! The memory that a launch may reach.

use std::collections::HashMap;

use ferrocl_abi::check::{Object, Origin, Plan, Space};
use ferrocl_abi::launch::Image;
use ferrocl_abi::program::{ArgumentKind, Kernel};
use ferrocl_device::{Launch, Span};

use super::images::ImageArgument;
use super::reach::{Reach, region_of};

/// Nothing lies this close to a null pointer.
const NULL_PAGES: u64 = 1 << 16;

#[derive(Clone, Copy)]
pub struct Extent {
    pub space: Space,
    /// The bytes before the origin's start, which an argument in shared memory may have. Negative if it lies before
    /// its allocation.
    pub before: i64,
    /// The bytes from there on, if they are known. Negative if it lies past the end.
    pub size: Option<i64>,
    pub is_read_only: bool,
    pub is_write_only: bool,
    /// An index into the launch's [`Reach`].
    pub region: Option<usize>,
    /// Whether accesses can race.
    pub is_watched: bool,
}

impl Extent {
    #[inline]
    pub fn holds(&self, offset: i64, length: u64) -> bool {
        let fits = |size: i64| i128::from(offset) + i128::from(length) <= size.into();
        self.size.is_none_or(|size| offset >= -self.before && fits(size))
    }
}

pub struct Objects {
    pub extents: Vec<Extent>,
    pub images: Vec<ImageArgument>,
    /// The buffers among the arguments.
    buffers: Vec<(Origin, Span)>,
    /// By their value, so that they can be copied as mere bytes.
    stored_pointers: HashMap<u64, Origin>,
}

impl Objects {
    pub fn new(plan: &Plan, kernel: &Kernel, launch: &Launch<'_>, reach: &mut Reach) -> Self {
        let fixed = |&Object { space, size, may_be_written, .. }: &Object| Extent {
            space,
            before: 0,
            size: size.map(u64::cast_signed),
            is_read_only: space == Space::Constant,
            is_write_only: false,
            region: None,
            is_watched: space == Space::Local || space == Space::Global && may_be_written,
        };
        let (mut extents, mut buffers): (Vec<_>, _) = (plan.objects.iter().map(fixed).collect(), Vec::new());
        let mut images = Vec::new();
        for bounds in launch.bounds {
            let (argument, extent, span) =
                (&kernel.arguments[bounds.argument], &mut extents[bounds.argument], bounds.span);
            let bytes = launch.arguments[argument.offset as usize..].first_chunk();
            let mut start = bytes.map_or(0, |bytes| u64::from_ne_bytes(*bytes));
            match argument.kind {
                ArgumentKind::Global | ArgumentKind::Constant => {
                    buffers.push((Origin::new(bounds.argument, start), span))
                }
                ArgumentKind::Image { shape, .. } => {
                    // SAFETY: on the CPU an image argument is the address of a record, which outlives the launch.
                    let record = unsafe { *(start as *const Image) };
                    let (index, texel_bytes) = (bounds.argument, bounds.texel_bytes);
                    images.push(ImageArgument { token: start, index, record, shape, texel_bytes });
                    start = record.data as u64;
                }
                ArgumentKind::Local => {}
                _ => continue,
            }
            extent.before = start.wrapping_sub(span.start).cast_signed();
            extent.size = Some(span.end.wrapping_sub(start).cast_signed());
            extent.is_read_only |= bounds.is_read_only;
            extent.is_write_only = bounds.is_write_only;
            extent.region = region_of(bounds).map(|region| reach.add(region));
        }
        let written: Vec<_> = buffers.iter().filter(|(origin, _)| extents[origin.object()].is_watched).collect();
        for (origin, span) in &buffers {
            extents[origin.object()].is_watched |= written.iter().any(|(_, other)| other.overlaps(*span));
        }
        Self { extents, images, buffers, stored_pointers: HashMap::new() }
    }

    pub fn is_null(address: u64) -> bool {
        address.wrapping_add(NULL_PAGES) < 2 * NULL_PAGES
    }

    pub fn start_group(&mut self) {
        self.stored_pointers.clear();
    }

    pub fn remember(&mut self, pointer: u64, origin: Origin) {
        let offset = pointer.wrapping_sub(origin.start()) as i64;
        let is_inside = self.extents.get(origin.object()).is_some_and(|extent| extent.holds(offset, 1));
        // The end of one array can be the start of the next, and then the value does not tell which is meant.
        let known = self.stored_pointers.entry(pointer).or_insert(origin);
        if *known != origin {
            let is_same_memory = is_inside && known.start() == origin.start();
            *known = if is_same_memory { origin } else { Origin::UNKNOWN };
        }
    }

    pub fn recall(&self, pointer: u64) -> Origin {
        let holding = || self.buffers.iter().find(|(_, span)| (span.start..span.end).contains(&pointer));
        self.stored_pointers.get(&pointer).copied().or_else(|| Some(holding()?.0)).unwrap_or(Origin::UNKNOWN)
    }
}
